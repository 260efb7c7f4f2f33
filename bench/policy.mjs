// How a decision's time grows with the policy: 10,000 entries against 10.
import { createJiti } from 'jiti'
import { interleaved, milliseconds, row } from './comparing.mjs'

const jiti = createJiti(import.meta.url, { fsCache: false })
const { Policy } = await jiti.import('../src/policy/policy.ts')

const [SMALL, LARGE] = [10, 10_000]
const ROUNDS = 15
const DECISIONS = 4000

/** Names, wildcards and ranges of both families. The larger policy has more prefix lengths too, as a real one would. */
function entry(index) {
  const at = Math.floor(index / 5)
  return [
    `host-${at}.acme.test`,
    `*.zone-${at}.acme.test`,
    `db-${at}.acme.test:5432`,
    `198.${18 + (at >> 8)}.${at & 255}.0/${24 + (at % 9)}`,
    `2001:db8:${at.toString(16)}::/${48 + (at % 5) * 4}`,
  ][index % 5]
}

const entries = (count) => Array.from({ length: count }, (_, index) => entry(index))
const open = { mode: 'proxy', allow: [], shadow: false, automatic: [], routes: [] }
const walled = (scopes) => ({
  ...open,
  firewall: {
    name: 'bench',
    shadow: false,
    defaultVerdict: 'allow',
    rules: scopes.map((scope, at) => ({ stage: 'egress', label: `rule ${at}`, verdict: 'deny', scope, except: [] })),
  },
})

const SHAPES = {
  'an allowlist': (count) => ({ ...open, mode: 'allowlist', allow: entries(count) }),
  'one rule': (count) => walled([entries(count)]),
  'a rule for each entry': (count) => walled(entries(count).map((text) => [text])),
}

/** Both sizes give each of these the same verdict: a hit of each kind, and two misses. */
const TARGETS = ['host-1.acme.test', 'a.b.zone-1.acme.test', '198.18.1.7', '2001:db8:1::7', 'other.test', '192.0.2.1']
const network = { resolve: async () => ['203.0.113.9'], isOwn: () => false }

async function microseconds(policy) {
  const all = await milliseconds(async () => {
    for (let at = 0; at < DECISIONS; at++)
      await policy.decide({ host: TARGETS[at % TARGETS.length], port: 443 }, network)
  })
  return (all * 1000) / DECISIONS
}

export async function measure() {
  const rows = []
  for (const [shape, specOf] of Object.entries(SHAPES)) {
    const sides = [LARGE, SMALL].map((count) => new Policy(specOf(count))).map((policy) => () => microseconds(policy))
    const against = { peerName: '10 entries', unit: 'µs', target: '≤ 2' }
    rows.push(row(`A decision with 10,000 entries, as ${shape}`, await interleaved(ROUNDS, sides), against))
  }
  return rows
}
