import { UsageError } from '../failure/failure.js'
import { hasPart } from '../plan/selection.js'
import { canonicalHost } from '../policy/destination.js'
import { EntrySet } from '../policy/entry-set.js'
import { type EventRecord, eventSchema, type RunRecord } from '../records/schema.js'
import { attemptLabel, cellIdOf } from './cells.js'
import { recordedEntry } from './coverage.js'
import { tableOf } from './tables.js'
import { tableLines } from './terminal/columns.js'
import { renderEventLine } from './terminal/lines.js'
import { counted, integer, listed, present } from './wording.js'

type Events = AsyncIterable<EventRecord> | Iterable<EventRecord>

/** The options of `reeval events`, as typed. */
export interface EventFilter {
  readonly stage?: string
  readonly verdict?: string
  /** An entry, as in an allowlist. With no port it matches every port. */
  readonly host?: string
  /** Part of an eval's name or of its file's path. */
  readonly eval?: string
}

export interface ToolUse {
  readonly name: string
  readonly stage: EventRecord['stage']
  readonly verdicts: Record<EventRecord['verdict'], number>
  readonly rules: Set<string>
}

/** An agent can make up tool names without end. */
const MOST_TOOLS = 10_000

/** Refuses a bad filter at once, before any event is read. */
export function filterEvents(events: Events, run: RunRecord, filter: EventFilter): AsyncIterable<EventRecord> {
  const tests = present([
    filter.stage !== undefined && byWord('stage', filter.stage),
    filter.verdict !== undefined && byWord('verdict', filter.verdict),
    filter.host !== undefined && byHost(filter.host),
    filter.eval !== undefined && byEval(filter.eval, run),
  ])
  return (async function* matching() {
    for await (const event of events) if (tests.every((test) => test(event))) yield event
  })()
}

/** The lines that `-v` printed. */
export async function* eventLines(events: Events, run: RunRecord): AsyncGenerator<string> {
  const cells = new Map(run.cells.map((cell) => [cell.id, cell]))
  const preparations = new Map(run.preparations.map(({ id, environment }) => [id, `prepare ${environment}`]))
  for await (const event of events) {
    // By the cell, since an attempt that was killed has events but no record.
    const cell = cells.get(cellIdOf(event.attempt))
    const label = cell && attemptLabel({ ...cell, run: Number(event.attempt.slice(cell.id.length + 1)) })
    yield renderEventLine(event, label ?? preparations.get(event.attempt) ?? event.attempt)
  }
}

/** `omitted` counts the events of the names that there was no room for. */
export async function rollUpTools(events: Events): Promise<{ tools: ToolUse[]; omitted: number }> {
  const tools = new Map<string, ToolUse>()
  let omitted = 0
  for await (const { tool_name: name, stage, verdict, rule_label } of events) {
    if (name === undefined) continue
    const key = `${name} ${stage}`
    if (!tools.has(key) && tools.size >= MOST_TOOLS) {
      omitted += 1
      continue
    }
    const use = tools.get(key) ?? { name, stage, verdicts: { allow: 0, audit: 0, deny: 0 }, rules: new Set() }
    use.verdicts[verdict] += 1
    if (rule_label !== undefined) use.rules.add(rule_label)
    tools.set(key, use)
  }
  return { tools: [...tools].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, use]) => use), omitted }
}

export function renderTools({ tools, omitted }: Awaited<ReturnType<typeof rollUpTools>>): string {
  if (tools.length === 0) return 'No event names a tool.'
  const table = tableOf(tools, [
    ['Tool', 'code', ({ name }) => name],
    ['Stage', 'text', ({ stage }) => stage],
    ['Allowed', 'figure', ({ verdicts }) => integer(verdicts.allow)],
    ['Audited', 'figure', ({ verdicts }) => integer(verdicts.audit)],
    ['Denied', 'figure', ({ verdicts }) => integer(verdicts.deny)],
    ['Rules', 'text', ({ rules }) => listed([...rules])],
  ])
  const rest = omitted > 0 && `… and ${counted(omitted, 'event')} about further tools`
  return present([...tableLines(table), rest]).join('\n')
}

function byWord(field: 'stage' | 'verdict', word: string): (event: EventRecord) => boolean {
  const words: readonly string[] = eventSchema.shape[field].options
  if (!words.includes(word)) throw new UsageError(`--${field} has '${word}'. Write one of: ${words.join(', ')}.`)
  return (event) => event[field] === word
}

function byHost(text: string): (event: EventRecord) => boolean {
  if (!recordedEntry(text)) {
    throw new UsageError(
      "--host needs a host such as 'api.example.com', '*.example.com', an address or a CIDR, with an optional ':port'.",
    )
  }
  const entries = new EntrySet()
  const { kind } = entries.add(text, 'every-port', undefined)
  const matches = (host: string, port: number): boolean =>
    // Only an address is parsed, and a record from elsewhere may hold one that cannot be.
    (!/:|^[\d.]+$/.test(host) || canonicalHost(host) !== undefined) && entries.has({ host, port })
  return ({ egress_host, egress_port, egress_addresses = [] }) =>
    [egress_host, ...(kind === 'range' ? egress_addresses : [])].some((host) => matches(host, egress_port))
}

function byEval(part: string, { cells }: RunRecord): (event: EventRecord) => boolean {
  const ids = new Set(cells.filter(({ file, eval: name }) => hasPart({ file, name }, part)).map(({ id }) => id))
  if (ids.size === 0) {
    throw new UsageError(`--eval has '${part}', which is in no name or file of this run's evals. Check its spelling.`)
  }
  return ({ attempt }) => ids.has(cellIdOf(attempt))
}
