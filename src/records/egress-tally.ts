import type { PolicySpec } from '../policy/spec.js'
import type { EgressRecord, EventRecord } from './schema.js'

type Event = Omit<EventRecord, 'attempt' | 'phase'>
type Omitted = NonNullable<EgressRecord['omitted']>
type Contact = EgressRecord['contacted'][number]
type Refusal = EgressRecord['refused'][number]
type RefusalList = Exclude<keyof Omitted, 'contacted'>

/** An agent can make up host names without end. Past these many rows, a list only counts what it leaves out. */
export const TALLY_LIMITS = { contacted: 1000, refusals: 200 } as const

/** Adds up one sandbox's events. Lists of refusals end with the latest. */
export class EgressTally {
  readonly #policy: PolicySpec
  readonly #uses = new Map<string, number>()
  readonly #lists = new Lists()

  constructor(policy: PolicySpec) {
    this.#policy = policy
  }

  add(event: Event): void {
    for (const name of event.keys ?? []) this.#uses.set(name, this.uses(name) + 1)
    this.#lists.add(event)
  }

  /** The number of requests that this secret's real value went into. */
  uses(secretName: string): number {
    return this.#uses.get(secretName) ?? 0
  }

  /** `pending` are the connections still open. They count in this record only, since each will be added as it ends. */
  record({ pending = [], addressesJudged }: { pending?: readonly Event[]; addressesJudged: boolean }): EgressRecord {
    const { mode, allow, automatic } = this.#policy
    const lists = this.#lists.copy()
    for (const event of pending) lists.add(event)
    const { refused, shadowed, failed, leftovers } = lists.refusals
    return {
      policy: mode,
      allowed: [...new Set([...allow, ...automatic.map(({ entry }) => entry)])],
      partial: mode === 'allow-all',
      addressesJudged,
      contacted: [...lists.contacted.values()],
      refused: [...refused.values()],
      shadowed: [...shadowed.values()],
      failed: [...failed.values()],
      leftovers: [...leftovers.values()],
      ...(Object.keys(lists.omitted).length > 0 && { omitted: lists.omitted }),
    }
  }
}

class Lists {
  readonly contacted = new Map<string, Contact>()
  readonly omitted: Omitted = {}
  readonly refusals: Record<RefusalList, Map<string, Refusal>> = {
    refused: new Map(),
    shadowed: new Map(),
    failed: new Map(),
    leftovers: new Map(),
  }

  copy(): Lists {
    return Object.assign(new Lists(), structuredClone({ ...this }))
  }

  add(event: Event): void {
    // A ruling on a tool is no connection.
    if (event.stage !== 'egress') return
    const { verdict, reason, error, sent, received } = event
    if (verdict === 'deny') {
      this.#refuse(event.leftover ? 'leftovers' : 'refused', event, reason)
      return
    }
    if (event.shadowed) this.#refuse('shadowed', event, reason)
    // A connection that was cut after an answer did not fail, and one that carried any byte did reach its host.
    if (error !== undefined && !received) this.#refuse('failed', event, error)
    if (error === undefined || sent || received) this.#contact(event)
  }

  #contact({ egress_host: host, egress_port: port, sent = 0, received = 0 }: Event): void {
    const key = `${host} ${port}`
    const row = this.contacted.get(key)
    if (row) {
      row.sent += sent
      row.received += received
      row.count += 1
    } else if (this.contacted.size >= TALLY_LIMITS.contacted) this.#omit('contacted')
    else this.contacted.set(key, { host, port, sent, received, count: 1 })
  }

  #refuse(list: RefusalList, { egress_host: host, egress_port: port }: Event, reason: string): void {
    const rows = this.refusals[list]
    const key = `${host} ${port} ${reason}`
    const count = (rows.get(key)?.count ?? 0) + 1
    rows.delete(key)
    if (rows.size >= TALLY_LIMITS.refusals) this.#omit(list)
    else rows.set(key, { host, port, reason, count })
  }

  #omit(list: keyof Omitted): void {
    this.omitted[list] = (this.omitted[list] ?? 0) + 1
  }
}
