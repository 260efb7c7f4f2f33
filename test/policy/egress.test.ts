import { describe, expect, test } from 'vitest'
import { allowing, decide, OWN_ADDRESS, rule, walled } from './deciding'

const automatic = (entry, source) => ({ automatic: [{ entry, source }] })

describe('an allowlist', () => {
  test.each([
    ['example.com', 'EXAMPLE.com.', 'allow'],
    ['example.com', 'example.com:80', 'allow'],
    ['example.com', 'example.com:22', 'deny'],
    ['example.com', 'www.example.com', 'deny'],
    ['example.com:22', 'example.com:22', 'allow'],
    ['example.com:22', 'example.com:443', 'deny'],
    ['*.example.com', 'a.b.example.com', 'allow'],
    ['*.example.com', 'example.com', 'deny'],
    ['*.example.com', 'notexample.com', 'deny'],
    ['203.0.113.0/24', '203.0.113.200', 'allow'],
    ['203.0.113.0/25', '203.0.113.200', 'deny'],
    ['203.0.113.0/24', 'resolves-into-it.example', 'allow'],
    ['2001:db8::/32', '[2001:db8::5]', 'allow'],
    ['::/0', '203.0.113.9', 'deny'],
  ])('of %s, for %s, says %s', async (entry, target, verdict) => {
    expect(await decide(allowing(entry), target)).toMatchObject({ verdict })
  })

  test('needs all of the addresses of a name to be in its ranges', async () => {
    const decision = await decide(allowing('203.0.113.0/24'), 'a.example', ['203.0.113.9', '192.0.2.9'])
    expect(decision).toMatchObject({ verdict: 'deny', reason: "a.example isn't in the allowlist" })
  })

  test('names the port when only that is wrong', async () => {
    expect((await decide(allowing('a.example'), 'a.example:22')).reason).toBe("a.example:22 isn't in the allowlist")
  })

  test('does not look up a name that no address could save', async () => {
    expect((await decide(allowing('a.example', '10.0.0.0/8:5432'), 'data.evil.example')).lookedUp).toEqual([])
    expect((await decide({ mode: 'deny-all' }, 'data.evil.example')).lookedUp).toEqual([])
  })

  test('in shadow mode lets through what it would refuse, and says so', async () => {
    const decision = await decide({ ...allowing('a.example'), shadow: true }, 'b.example')
    expect(decision).toMatchObject({ verdict: 'audit', shadowed: true, dial: { addresses: ['203.0.113.9'] } })
    expect(decision.reason).toBe("[shadow] would deny: b.example isn't in the allowlist")
  })

  test("marks a host that is reachable only for the harness's sake", async () => {
    const harness = automatic('api.model.example', 'harness')
    const only = async (spec) => (await decide({ ...harness, ...spec }, 'api.model.example')).harnessOnly
    expect(await only({ mode: 'deny-all' })).toBe(true)
    expect(await only(allowing('*.model.example'))).toBe(false)
    expect(await only({ mode: 'proxy' })).toBe(false)
  })
})

describe('the address guard', () => {
  const everywhere = [{ mode: 'proxy' }, { mode: 'allow-all' }, { ...allowing(), shadow: true }]

  test.each([
    ...['169.254.169.254', '168.63.129.16', '100.100.100.200', '0.0.0.0', '224.0.0.1', '::', 'fe80::1', 'ff02::1'],
    ...['fd00:ec2::254', '::ffff:169.254.169.254', '64:ff9b::a9fe:a9fe', '2002:a9fe:a9fe::1'],
  ])('never lets %s through, named or routed', async (address) => {
    const routed = { routes: [{ from: 'a.example', to: 'b.example' }] }
    for (const spec of [...everywhere, allowing('a.example', '0.0.0.0/0', '::/0'), routed]) {
      expect(await decide(spec, 'a.example', [address])).toMatchObject({
        verdict: 'deny',
        reason: expect.stringContaining('metadata'),
      })
    }
  })

  test.each(['127.0.0.1', '127.9.9.9', '::1', OWN_ADDRESS])('reaches %s only through a route', async (address) => {
    for (const spec of [...everywhere, allowing('a.example', address)]) {
      expect((await decide(spec, 'a.example', [address])).reason).toMatch('only `routes` reach that')
    }
    const routed = await decide({ routes: [{ from: 'a.example', to: 'localhost:8443' }] }, 'a.example', [address])
    expect(routed).toMatchObject({ lookedUp: ['localhost'], dial: { port: 8443, addresses: [address] } })
  })

  test.each([
    [{ mode: 'proxy' }, 'deny'],
    [allowing('*.corp.example'), 'deny'],
    [allowing('0.0.0.0/0'), 'deny'],
    [{ ...allowing('other.example'), shadow: true }, 'deny'],
    [{ mode: 'deny-all', ...automatic('*.corp.example', 'secret') }, 'deny'],
    [allowing('wiki.corp.example'), 'allow'],
    [allowing('10.1.2.3'), 'allow'],
    [allowing('10.0.0.0/8'), 'allow'],
    [{ mode: 'deny-all', ...automatic('wiki.corp.example', 'secret') }, 'allow'],
    [walled([rule('allow', ['wiki.corp.example'])]), 'allow'],
    [walled([rule('deny', ['10.0.0.0/8'], ['wiki.corp.example'])]), 'allow'],
    [walled([rule('audit', ['wiki.corp.example'])]), 'deny'],
  ])('under %j says %s to a private address', async (spec, verdict) => {
    expect(await decide(spec, 'wiki.corp.example', ['10.1.2.3'])).toMatchObject({ verdict })
  })

  test.each(['172.16.0.1', '192.168.0.1', '100.64.0.1', 'fd12::1'])('counts %s as private', async (address) => {
    expect((await decide({}, 'a.example', [address])).reason).toMatch("a private address; name 'a.example'")
  })

  test.each(['192.0.2.1', '172.32.0.1', '198.18.0.1', '2001:db8::1'])('counts %s as public', async (address) => {
    expect((await decide({}, 'a.example:22', [address])).dial).toMatchObject({ port: 22, addresses: [address] })
  })

  test('refuses a name with one bad answer among good ones', async () => {
    const decision = await decide({}, 'a.example', ['203.0.113.9', '127.0.0.1'])
    expect(decision.verdict).toBe('deny')
    expect(decision.dial).toBeUndefined()
  })

  test('judges names alone behind a company proxy', async () => {
    expect((await decide({}, 'a.example', null)).dial).toMatchObject({ host: 'a.example', addresses: undefined })
    for (const target of ['localhost', 'a.localhost', 'metadata.google.internal', '10.0.0.1']) {
      expect((await decide({}, target, null)).verdict).toBe('deny')
    }
  })
})

test('a route with a port wins over one without, and a target without a port keeps the one asked for', async () => {
  const routes = [
    { from: 'a.test', to: '127.0.0.1' },
    { from: 'a.test:443', to: '127.0.0.2:8443' },
  ]
  expect((await decide({ routes }, 'a.test:443')).dial).toMatchObject({ host: '127.0.0.2', port: 8443 })
  expect((await decide({ routes }, 'a.test:80')).dial).toMatchObject({ host: '127.0.0.1', port: 80 })
})
