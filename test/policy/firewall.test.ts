import fc from 'fast-check'
import ipaddr from 'ipaddr.js'
import { describe, expect, test } from 'vitest'
import { allowing, decide, rule, walled } from './deciding'

const closed = { defaultVerdict: 'deny' }
const IN = '203.0.113.9'
const OUT = '192.0.2.9'
const RANGE = '203.0.113.0/24'

test.each([
  [
    'the first match decides',
    [rule('allow', ['a.example']), rule('deny', ['*.example'])],
    {},
    'a.example',
    [IN],
    'allow',
  ],
  [
    'a later rule takes the rest',
    [rule('allow', ['a.example']), rule('deny', ['*.example'])],
    {},
    'b.example',
    [IN],
    'deny',
  ],
  ['no match gets the default', [rule('allow', ['a.example'])], closed, 'b.example', [IN], 'deny'],
  ['the default may be audit', [], { defaultVerdict: 'audit' }, 'b.example', [IN], 'audit'],
  ['an audit lets through', [rule('audit', ['a.example'])], closed, 'a.example', [IN], 'audit'],
  ['an audit flags every port', [rule('audit', ['a.example'])], {}, 'a.example:22', [IN], 'audit'],
  ['an audit opens only 80 and 443', [rule('audit', ['a.example'])], closed, 'a.example:22', [IN], 'deny'],
  ['a deny covers every port', [rule('deny', ['a.example'])], {}, 'a.example:22', [IN], 'deny'],
  ['a deny with a port covers that one', [rule('deny', ['a.example:22'])], {}, 'a.example', [IN], 'allow'],
  ['an allow covers 80 and 443', [rule('allow', ['a.example'])], closed, 'a.example:22', [IN], 'deny'],
  ['a deny has exceptions', [rule('deny', ['*.example'], ['a.example'])], {}, 'a.example', [IN], 'allow'],
  [
    "a deny's exception covers 80 and 443",
    [rule('deny', ['*.example'], ['a.example'])],
    {},
    'a.example:22',
    [IN],
    'deny',
  ],
  ['an allow has exceptions', [rule('allow', ['*.example'], ['a.example'])], closed, 'a.example', [IN], 'deny'],
  ['a carved-out name stays out of a range', [rule('deny', [RANGE], ['a.example'])], {}, 'a.example', [IN], 'allow'],
  ['an exception is no allow', [rule('deny', [RANGE], ['a.example'])], closed, 'a.example', [IN], 'deny'],
  ['one address is enough to block', [rule('deny', [RANGE])], {}, 'a.example', [OUT, IN], 'deny'],
  ['all addresses are needed to allow', [rule('allow', [RANGE])], closed, 'a.example', [OUT, IN], 'deny'],
  ['all addresses allow', [rule('allow', [RANGE])], closed, 'a.example', [IN], 'allow'],
  ['an IPv6 range blocks', [rule('deny', ['2001:db8::/32'])], {}, 'a.example', ['2001:db8::1'], 'deny'],
  ['a mapped address is its IPv4 address', [rule('deny', [RANGE])], {}, `[::ffff:${IN}]`, [], 'deny'],
])('%s', async (_name, rules, more, target, answers, verdict) => {
  expect(await decide(walled(rules, more), target, answers)).toMatchObject({ verdict })
})

test('a decision names its rule and the entry that matched', async () => {
  expect(await decide(walled([{ ...rule('deny', [RANGE]), label: 'office' }]), 'a.example')).toMatchObject({
    rule: 'office',
    reason: `a.example matches ${RANGE} in the firewall rule 'office'`,
    addresses: [IN],
  })
})

test('shadow mode turns a deny into an audit', async () => {
  const decision = await decide(walled([rule('deny', ['a.example'])], { shadow: true }), 'a.example')
  expect(decision).toMatchObject({ verdict: 'audit', shadowed: true, dial: { addresses: [IN] } })
  expect(decision.reason).toMatch(/^\[shadow\] would deny/)
})

test('a firewall never widens egress', async () => {
  const spec = { ...allowing('a.example'), ...walled([rule('allow', ['b.example'])]) }
  expect(await decide(spec, 'b.example')).toMatchObject({ verdict: 'deny', lookedUp: [] })
})

test('a name is looked up only when an address could change the verdict', async () => {
  const lookedUp = async (rules, more) => (await decide(walled(rules, more), 'a.example')).lookedUp.length
  expect(await lookedUp([rule('deny', ['a.example']), rule('allow', [RANGE])])).toBe(0)
  expect(await lookedUp([rule('deny', [RANGE])], closed)).toBe(0)
  expect(await lookedUp([rule('allow', [RANGE]), rule('deny', ['a.example'])])).toBe(1)
  expect(await lookedUp([rule('deny', ['a.example'], [RANGE])])).toBe(1)
})

describe('over random policies', () => {
  const NAMES = ['a.example', 'b.a.example', 'c.example']
  const PUBLIC = [IN, '203.0.113.200', OUT, '2001:db8::1']
  const host = fc.constantFrom(
    ...NAMES,
    '*.example',
    '*.a.example',
    IN,
    RANGE,
    '203.0.113.0/25',
    '0.0.0.0/0',
    '2001:db8::/32',
  )
  const entry = fc
    .tuple(host, fc.constantFrom('', '', ':22', ':443'))
    .map(([host, port]) => (host.includes('::') ? host : host + port))
  const verdict = fc.constantFrom('allow', 'audit', 'deny')
  const ruleOf = (verdict) =>
    fc
      .tuple(verdict, fc.array(entry, { minLength: 1, maxLength: 3 }), fc.array(entry, { maxLength: 2 }))
      .map((args) => rule(...args))
  const world = (addresses) =>
    fc.record({
      rules: fc.array(ruleOf(verdict), { maxLength: 5 }),
      defaultVerdict: verdict,
      name: fc.constantFrom(...NAMES),
      port: fc.constantFrom(22, 80, 443),
      answers: fc.subarray(addresses, { minLength: 1 }),
    })
  const ask = ({ rules, defaultVerdict, name, port, answers }, more = {}) =>
    decide(walled(rules, { defaultVerdict, ...more }), `${name}:${port}`, answers)
  const seeded = { seed: 4, numRuns: 3000 }

  /** The documented rules, with no index and no skipped look-up. */
  function reference({ rules, defaultVerdict, name, port, answers }) {
    const has = (list, address, opening) =>
      list.some((entry) => {
        const [host, named] = entry.includes('::') ? [entry] : entry.split(':')
        if (named ? Number(named) !== port : opening && port === 22) return false
        if (host.endsWith('example')) return host.startsWith('*') ? name.endsWith(host.slice(1)) : name === host
        const range = ipaddr.parseCIDR(host.includes('/') ? host : `${host}/32`)
        return range[0].kind() === ipaddr.parse(address).kind() && ipaddr.parse(address).match(range)
      })
    let flagged = false
    for (const { verdict, scope, except } of rules) {
      const hit = (opening) => (address) => has(scope, address, opening) && !has(except, address, verdict !== 'allow')
      if (verdict === 'deny' && answers.some(hit(false))) return 'deny'
      if (verdict === 'audit' && answers.some(hit(false))) flagged = true
      if (verdict !== 'deny' && answers.every(hit(true))) return flagged ? 'audit' : 'allow'
    }
    return flagged && defaultVerdict === 'allow' ? 'audit' : defaultVerdict
  }

  test('the matcher agrees with a naive one', async () => {
    const agrees = async (world) => expect((await ask(world)).verdict).toBe(reference(world))
    await fc.assert(
      fc.asyncProperty(world(PUBLIC), async (world) => void (await agrees(world))),
      seeded,
    )
  })

  test('adding a deny rule never lets more through', async () => {
    const property = fc.asyncProperty(
      world([...PUBLIC, '10.0.0.1']),
      ruleOf(fc.constant('deny')),
      fc.nat(5),
      async (world, added, at) => {
        // An `allow` list that names a private host exactly is how a user admits it past the guard.
        fc.pre(!world.answers.includes('10.0.0.1') || !added.except.some((entry) => entry.startsWith(world.name)))
        const after = await ask({ ...world, rules: world.rules.toSpliced(at, 0, added) })
        if (after.dial) expect((await ask(world)).dial).toBeDefined()
      },
    )
    await fc.assert(property, seeded)
  })

  test('shadow mode never changes what the guard refuses', async () => {
    const property = fc.asyncProperty(world([IN, '10.0.0.1', '127.0.0.1', '169.254.169.254']), async (world) => {
      const [enforced, shadowed] = [await ask(world), await ask(world, { shadow: true })]
      const named = world.rules.flatMap((rule) => (rule.verdict === 'allow' ? rule.scope : rule.except))
      const admitted =
        named.includes(`${world.name}:${world.port}`) || (named.includes(world.name) && world.port !== 22)
      const guarded = world.answers.some((address) => address !== IN && !(address === '10.0.0.1' && admitted))
      expect(shadowed.verdict === 'deny').toBe(guarded)
      if (guarded) expect(enforced.verdict).toBe('deny')
    })
    await fc.assert(property, seeded)
  })
})
