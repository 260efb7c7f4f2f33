import type { AttemptRecord, CellRecord, Result, RunRecord, Status, Usage } from '../records/schema.js'
import { type Comparison, compareRuns } from './baseline.js'
import { type CellResult, cellResults, countStatuses, type Standing, totalUsage } from './cells.js'
import { distinct, type Group, groupBy, groupsOf } from './grouping.js'
import { type Difference, newcombe, sum } from './statistics.js'
import { runTraffic, type Traffic } from './traffic.js'
import { cost, counted, duration, present, tallied } from './wording.js'

/** All that is computed from a judged run. The terminal, Markdown and HTML differ only in how they show it. */
export interface RunView {
  readonly run: RunRecord
  readonly title: string
  /** The counts, the time and the cost. */
  readonly totals: readonly string[]
  readonly counts: Record<Status, number>
  readonly usage: Usage | undefined
  readonly elapsedMs: number | undefined
  /** In the plan's order. */
  readonly cells: readonly CellResult[]
  /** Those that decide the result first. */
  readonly failures: readonly CellFailures[]
  readonly lifts: readonly Lift[]
  readonly secrets: readonly SecretUse[]
  readonly traffic: Traffic
  /** What limits the trust that these records deserve. */
  readonly caveats: readonly string[]
  readonly remarks: readonly { text: string; attempts: number }[]
  readonly comparison: Comparison | undefined
}

export interface CellFailures {
  readonly result: CellResult
  /** Attempts that ended with the same message, the commonest first. */
  readonly kinds: readonly Group<AttemptRecord>[]
}

export interface Lift {
  readonly arm: CellResult
  readonly control: CellResult
  readonly difference: Difference
  /** In the median attempt's cost. Absent where either side has no price. */
  readonly usd: number | undefined
}

export type SecretUse = CellRecord['secrets'][number] & { readonly used: number }

const TITLES: Record<Result, string> = {
  passed: 'Evals passed',
  failed: 'Evals failed',
  error: 'Evals ended with errors',
  incomplete: 'The run is incomplete',
  skipped: 'Evals skipped',
  unjudged: 'Shard finished',
}
const URGENCY: readonly Standing[] = ['missed', 'error', 'incomplete', 'met', 'unjudged', 'skipped']

export function viewOf(run: RunRecord, baseline?: RunRecord): RunView {
  const cells = cellResults(run)
  const counts = countStatuses(run.attempts)
  const usage = totalUsage(run.attempts)
  const elapsed = Date.parse(run.finishedAt ?? '') - Date.parse(run.startedAt)
  const elapsedMs = elapsed >= 0 ? elapsed : undefined
  const remarks = groupBy(
    run.attempts.flatMap((attempt) => distinct(attempt.remarks)),
    (text) => text,
  )
  return {
    run,
    title: TITLES[run.result],
    totals: present([
      tallied(counts).join(', ') || 'no attempts',
      elapsedMs !== undefined && duration(elapsedMs),
      usage && cost(usage),
      ...scopeOf(run),
    ]),
    counts,
    usage,
    elapsedMs,
    cells,
    failures: mostUrgentFirst(cells).flatMap(failuresOf),
    lifts: liftsOf(cells),
    secrets: secretsOf(run),
    traffic: runTraffic(run),
    caveats: caveatsOf(run),
    remarks: [...remarks]
      .map(([text, all]) => ({ text, attempts: all.length }))
      .sort((a, b) => b.attempts - a.attempts),
    comparison: baseline && compareRuns(run, baseline),
  }
}

export function scopeOf({ profile, shard }: Pick<RunRecord, 'profile' | 'shard'>): string[] {
  return present([profile && `profile ${profile}`, shard && `shard ${shard.index}/${shard.total}`])
}

export function mostUrgentFirst(cells: readonly CellResult[]): CellResult[] {
  return cells.toSorted((a, b) => URGENCY.indexOf(a.standing) - URGENCY.indexOf(b.standing))
}

/** Such as '2 failed, 1 error of 10 attempts, within its gate'. */
export function failureCounts({ counts, attempts, standing, cell }: CellResult): string {
  const what = tallied({ ...counts, passed: 0, skipped: 0 }).join(' and ')
  const excuse = cell.gate === null ? ', in a control arm' : standing === 'met' ? ', within its gate' : ''
  return `${what} of ${counted(attempts.length, 'attempt')}${excuse}`
}

/** Where the body threw, or else where the eval is declared. */
export function placeOf(attempt: AttemptRecord, cell: CellRecord): string {
  const { file, line } = attempt.at ?? cell
  return `${file}:${line}`
}

export function skipReason({ message, skip }: AttemptRecord): string {
  const causes = { declared: 'marked .skip', secret: 'a secret is missing', budget: 'the budget was spent' }
  return message ?? (skip ? causes[skip] : 'no reason was recorded')
}

function failuresOf(result: CellResult): CellFailures[] {
  const unwell = result.attempts.filter(({ status }) => status === 'failed' || status === 'error')
  const kinds = groupsOf(unwell, ({ status, message, at }) => [status, message, at])
  return kinds.length > 0 ? [{ result, kinds: kinds.sort((a, b) => b.length - a.length) }] : []
}

function liftsOf(cells: readonly CellResult[]): Lift[] {
  const byId = new Map(cells.map((result) => [result.cell.id, result]))
  const priceOf = ({ cost }: CellResult): number | undefined => (cost?.unpriced.length === 0 ? cost.usd : undefined)
  return cells.flatMap((arm) => {
    const control = byId.get(arm.cell.control ?? '')
    const difference = control && control !== arm && newcombe(arm, control)
    if (!control || !difference) return []
    const [paid, paidInControl] = [priceOf(arm), priceOf(control)]
    const usd = paid === undefined || paidInControl === undefined ? undefined : paid - paidInControl
    return [{ arm, control, difference, usd }]
  })
}

/** One name can stand for different secrets in different environments, so each declaration has its own count. */
function secretsOf({ cells, attempts, preparations }: RunRecord): SecretUse[] {
  const byCell = groupBy(attempts, (attempt) => attempt.cell)
  const byEnvironment = groupBy(preparations, (preparation) => preparation.environment)
  const declared = cells.flatMap((cell) => cell.secrets.map((secret) => ({ cell, secret })))
  return groupsOf(declared, ({ secret }) => [secret.name, secret.brokered, secret.hosts, secret.to]).map((same) => {
    const [{ secret }] = same
    const environments = distinct(same.map(({ cell }) => cell.environment))
    const uses =
      secret.to === 'prepare'
        ? environments.flatMap((name) => byEnvironment.get(name) ?? []).flatMap(({ secrets }) => secrets)
        : same.flatMap(({ cell }) => byCell.get(cell.id) ?? []).flatMap(({ secrets }) => secrets)
    return { ...secret, used: sum(uses.filter(({ name }) => name === secret.name).map(({ used }) => used)) }
  })
}

function caveatsOf({ attempts }: RunRecord): string[] {
  const ran = attempts.filter(({ status }) => status !== 'skipped')
  const about = (holds: (attempt: AttemptRecord) => boolean, say: (some: string) => string): string | false => {
    const count = ran.filter(holds).length
    return count > 0 && say(counted(count, 'attempt'))
  }
  return present([
    about(
      ({ isolated }) => !isolated,
      (some) => `Not isolated: ${some} ran on the host itself, under fakeSandbox().`,
    ),
    about(
      ({ egress }) => egress.partial,
      (some) => `The egress record is partial: ${some} could connect past the gateway, unfiltered and unrecorded.`,
    ),
    about(
      ({ egress }) => !egress.addressesJudged,
      (some) => `Only names were judged, not addresses, in ${some}: a company proxy resolved them.`,
    ),
  ])
}
