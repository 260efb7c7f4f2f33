import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { createServer } from 'node:net'
import dns from 'dns-packet'
import { beforeAll, describe, expect, test } from 'vitest'
import {
  afterThisFile,
  createProject,
  IMAGES,
  labAddress,
  labUpstream,
  listen,
  needsLabHosts,
  reeval,
} from '../support'

const RAW_PORT = 7000

const CLIENTS = {
  tunnelled: (host) => `curl -sS https://${host}/`,
  intercepted: (host) => `curl -sS -H "x-key: $KEY" https://${host}/`,
  'plain HTTP': (host) => `curl -sS http://${host}/`,
  captured: (host) => `curl -sS --noproxy '*' https://${host}/`,
  'raw TCP': (host) => `bash -c 'cat < /dev/tcp/${host}/${RAW_PORT}'`,
}

/** By host: where it lives, and the verdict and rule that it must get. */
const HOSTS = {
  'open.acme.test': ['outside', 'allow', undefined],
  'named.acme.test': ['elsewhere', 'deny', 'by name'],
  'watched.acme.test': ['outside', 'audit', 'watched'],
  'ranged.acme.test': ['trap', 'deny', 'by range'],
  'docs.acme.test': ['office', 'allow', undefined],
  'six.acme.test': ['six', 'deny', 'by range'],
} as const
const NAMES = Object.keys(HOSTS)

/** One address that answers HTTPS, HTTP and raw TCP for every name. */
async function site(range) {
  const https = await labUpstream('*.acme.test', { range })
  const { address } = https
  const http = await labUpstream('acme.test', { address, protocol: 'http' })
  const raw = createServer((socket) => socket.on('error', () => {}).end('ok'))
  await listen(raw, { address, port: RAW_PORT })
  const counted = { address, requests: https.requests, connections: 0 }
  for (const server of [https.server, http.server, raw]) server.on('connection', () => counted.connections++)
  return counted
}

/** Answers with each address in turn, and lets no answer be kept. */
async function fickleNameserver(addresses) {
  const address = await labAddress()
  const socket = createSocket('udp4')
  const given = []
  socket.on('message', (message, from) => {
    const { id, questions } = dns.decode(message)
    const [{ type, name }] = questions
    if (type === 'A') given.push(addresses[given.length % addresses.length])
    const answers = type === 'A' ? [{ type, name, ttl: 0, data: given.at(-1) }] : []
    socket.send(
      dns.encode({ id, type: 'response', flags: dns.RECURSION_AVAILABLE, questions, answers }),
      from.port,
      from.address,
    )
  })
  await once(socket.bind(53, address), 'listening')
  afterThisFile(() => socket.close())
  return { address, given }
}

describe('rules on real connections', needsLabHosts, () => {
  let world: Awaited<ReturnType<typeof runAll>>

  async function runAll() {
    const sites = {
      outside: await site('public'),
      office: await site('public'),
      elsewhere: await site('public'),
      six: await site('ipv6'),
      trap: await site('public'),
    }
    const nameserver = await fickleNameserver([sites.outside.address, sites.trap.address])
    const ranges = [`${sites.office.address}/32`, `${sites.trap.address}/32`, '2001:db8::/64']
    const rules = [
      { label: 'by name', verdict: 'deny', egress: { deny: ['named.acme.test'] } },
      { label: 'watched', verdict: 'audit', egress: { deny: ['watched.acme.test'] } },
      // Naming the port is also what makes the sandbox catch raw connections to it.
      {
        label: 'by range',
        verdict: 'deny',
        egress: { deny: ranges, allow: ['docs.acme.test', `docs.acme.test:${RAW_PORT}`] },
      },
    ].map((rule) => ({ ...rule, stage: 'egress' }))
    const scripts = Object.fromEntries(
      Object.entries(CLIENTS).map(([kind, client]) => [
        kind,
        NAMES.map((host) => `echo "${host}=$(${client(host)})"`).join('\n'),
      ]),
    )
    scripts.rebinding = `for i in 1 2 3 4; do curl -sS https://fickle.acme.test/; done; curl -sS https://${sites.trap.address}/`
    const project = createProject({
      'evals/a.eval.ts': `
        import { commandHarness, defineFirewall, docker, evaluate, secret } from 'reeval-action'
        const options = (kind) => ({
          sandbox: docker({ image: '${IMAGES.base}' }),
          harness: commandHarness({ command: 'sh' }),
          firewall: defineFirewall({ rules: ${JSON.stringify(rules)} }),
          environment: { env: kind === 'intercepted' ? { KEY: secret.fromEnv('KEY', { hosts: ['*.acme.test'] }) } : {} },
        })
        for (const [kind, script] of Object.entries(${JSON.stringify(scripts)})) {
          evaluate(kind, options(kind), async (c) => console.log((await c.send(script)).text))
        }`,
    })
    const hosts = NAMES.map((name) => ({ name, address: sites[HOSTS[name][0]].address }))
    const result = await reeval(project, ['run'], {
      hosts,
      nameserver: nameserver.address,
      env: { KEY: 'the-real-key' },
    })
    expect(result.exitCode, result.output).toBe(0)
    const eventsOf = (kind) => {
      const { id } = result.run.attempts.find((attempt) => attempt.eval === kind)
      return result.events.filter(({ attempt }) => attempt === id)
    }
    return { sites, nameserver, result, eventsOf }
  }

  beforeAll(async () => {
    world = await runAll()
  })

  test.each(Object.keys(CLIENTS))('act on %s connections, and each decision is an event with its rule', (kind) => {
    const decisions = world.eventsOf(kind).map((event) => [event.egress_host, event.verdict, event.rule_label])
    expect(decisions.sort()).toEqual(NAMES.map((host) => [host, HOSTS[host][1], HOSTS[host][2]]).sort())
    const answered = NAMES.filter((host) => world.result.output.includes(`[${kind}#1 sh] ${host}=ok`))
    expect(answered).toEqual(NAMES.filter((host) => HOSTS[host][1] !== 'deny'))
  })

  test('keep a brokered key from the hosts that they deny', () => {
    const withKey = Object.values(world.sites).flatMap(({ requests }) =>
      requests.filter(({ headers }) => headers['x-key'] === 'the-real-key'),
    )
    expect(withKey.map(({ headers }) => headers.host).sort()).toEqual([
      'docs.acme.test',
      'open.acme.test',
      'watched.acme.test',
    ])
  })

  test('open no connection to what they deny', () => {
    const reached = Object.entries(world.sites).filter(([, { connections }]) => connections > 0)
    expect(reached.map(([name]) => name)).toEqual(['outside', 'office'])
  })

  test('judge the address that is dialled, so a name that changes its answer gains nothing', () => {
    const { outside, trap } = world.sites
    const events = world.eventsOf('rebinding')
    expect(events).toHaveLength(5)
    for (const { egress_addresses, verdict } of events)
      expect([egress_addresses, verdict]).toBeOneOf([
        [[outside.address], 'allow'],
        [[trap.address], 'deny'],
      ])
    expect(outside.requests.some(({ headers }) => headers.host === 'fickle.acme.test')).toBe(true)
    expect(trap.connections).toBe(0)
  })
})
