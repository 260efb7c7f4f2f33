import { isIP } from 'node:net'
import pc from 'picocolors'
import type { Ruling } from '../policy/decision.js'
import { canonicalHost, formatDestination } from '../policy/destination.js'
import { Policy } from '../policy/policy.js'
import type { PolicySpec } from '../policy/spec.js'
import type { EventRecord } from '../records/schema.js'
import { cellIdOf } from './cells.js'
import { groupsOf } from './grouping.js'
import { sum } from './statistics.js'
import { tableOf } from './tables.js'
import { tableLines } from './terminal/columns.js'
import { counted, integer, present } from './wording.js'

type Outcome = Ruling['verdict'] | 'shadow deny'

export interface ReplayChange {
  readonly host: string
  readonly port: number
  readonly before: Outcome
  readonly after: Outcome
  readonly reason: string
  /** No address was recorded, so the guard and the CIDR rules could still refuse it. */
  readonly byNameOnly: boolean
  readonly count: number
}

export interface Replay {
  readonly replayed: number
  /** Rulings on tools, traffic of `prepare` steps and of cells that are gone, and refusals of a single request. */
  readonly passedOver: number
  /** The commonest first. */
  readonly changes: readonly ReplayChange[]
}

/** What the present policies would make of recorded connections. It looks nothing up and sends nothing. */
export async function replayEvents(
  events: AsyncIterable<EventRecord> | Iterable<EventRecord>,
  presentPolicy: (cellId: string) => PolicySpec | undefined,
): Promise<Replay> {
  const policyFor = compiled(presentPolicy)
  const seen = new Map<string, { change: Omit<ReplayChange, 'count'> | undefined; count: number }>()
  let passedOver = 0
  for await (const event of events) {
    const cell = cellIdOf(event.attempt)
    const policy = isReplayable(event) ? policyFor(cell) : undefined
    if (!policy) {
      passedOver += 1
      continue
    }
    const key = [cell, event.egress_host, event.egress_port, event.egress_addresses, outcomeOf(event)].join(' ')
    // A mask or a forger may have made the host into something that the policy cannot read.
    if (!seen.has(key) && canonicalHost(event.egress_host) !== event.egress_host) {
      passedOver += 1
      continue
    }
    const known = seen.get(key) ?? { change: await changeOf(event, policy), count: 0 }
    known.count += 1
    seen.set(key, known)
  }

  const all = [...seen.values()]
  const changed = all.filter(({ change }) => change !== undefined)
  const changes = groupsOf(changed, ({ change }) => change)
    .flatMap((same) => (same[0].change ? [{ ...same[0].change, count: sum(same.map(({ count }) => count)) }] : []))
    .sort((a, b) => b.count - a.count)
  return { replayed: sum(all.map(({ count }) => count)), passedOver, changes }
}

export function renderReplay({ replayed, passedOver, changes }: Replay): string {
  const table = tableOf(changes, [
    ['Host', 'code', formatDestination],
    ['Requests', 'figure', ({ count }) => integer(count)],
    ['Change', 'text', ({ before, after }) => `${before} → ${after}`],
    ['Reason', 'text', ({ reason, byNameOnly }) => reason + (byNameOnly ? ' (by name: no address was recorded)' : '')],
  ])
  const changing = sum(changes.map(({ count }) => count))
  return present([
    tableLines(table).join('\n'),
    pc.bold(`${changing === 0 ? 'None' : integer(changing)} of ${counted(replayed, 'recorded request')} would change.`),
    passedOver > 0 &&
      `Not replayed: ${counted(passedOver, 'event')} about tools, prepare steps, evals that are gone, or single requests that were refused on an allowed host.`,
  ]).join('\n')
}

/** Cells share policies, and one of 10,000 entries is worth building only once. */
function compiled(specOf: (cellId: string) => PolicySpec | undefined): (cellId: string) => Policy | undefined {
  const byCell = new Map<string, Policy | undefined>()
  const bySpec = new Map<PolicySpec, Policy>()
  return (cell) => {
    if (byCell.has(cell)) return byCell.get(cell)
    const spec = specOf(cell)
    if (spec && !bySpec.has(spec)) bySpec.set(spec, new Policy(spec))
    byCell.set(cell, spec && bySpec.get(spec))
    return byCell.get(cell)
  }
}

/**
 * The gateway reads an HTTPS request only once the policy has let its host through. A refusal after that, by a
 * secret's `only` for one, is not the policy's to change.
 */
function isReplayable({ stage, phase, verdict, egress_url }: EventRecord): boolean {
  return stage === 'egress' && phase !== 'prepare' && !(verdict === 'deny' && egress_url?.startsWith('https:'))
}

async function changeOf(event: EventRecord, policy: Policy): Promise<Omit<ReplayChange, 'count'> | undefined> {
  const { egress_host: host, egress_port: port } = event
  const addresses = event.egress_addresses?.filter((address) => isIP(address) !== 0) ?? []
  const network = { resolve: async () => (addresses.length > 0 ? addresses : undefined), isOwn: () => false }
  const decision = await policy.decide({ host, port }, network)
  const [before, after] = [outcomeOf(event), outcomeOf(decision)]
  const byNameOnly = decision.addresses.length === 0 && after !== 'deny'
  return before === after ? undefined : { host, port, before, after, reason: decision.reason, byNameOnly }
}

function outcomeOf({ verdict, shadowed }: Pick<Ruling, 'verdict' | 'shadowed'>): Outcome {
  return shadowed ? 'shadow deny' : verdict
}
