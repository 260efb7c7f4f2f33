import { DEFAULT_EGRESS_ALLOW } from '../policy/defaults.js'
import type { RunRecord } from '../records/schema.js'
import { type CellResult, cellResults } from './cells.js'
import { coverageOf } from './coverage.js'
import { type Difference, newcombe } from './statistics.js'
import { type Contact, entryFor, runTraffic, trafficOf } from './traffic.js'
import { type Widening, wideningsOf } from './widening.js'

export interface CellChange {
  readonly now: CellResult
  readonly before: CellResult
  readonly difference: Difference
}

export interface Comparison {
  readonly baseline: RunRecord
  /** The number of cells with a pass rate in both runs. */
  readonly compared: number
  /** Those whose pass rate moved: the worse first, then the better, then those that may be noise. */
  readonly moved: readonly CellChange[]
  readonly newHosts: readonly Contact[]
  readonly widenings: readonly Widening[]
}

const ORDER: readonly Difference['finding'][] = ['worse', 'better', 'too few runs to tell', 'no clear difference']

export function compareRuns(run: RunRecord, baseline: RunRecord): Comparison {
  const earlier = new Map(cellResults(baseline).map((result) => [result.cell.id, result]))
  const changes = cellResults(run).flatMap((now): CellChange[] => {
    const before = earlier.get(now.cell.id)
    const difference = before && newcombe(now, before)
    return before && difference ? [{ now, before, difference }] : []
  })
  const rank = ({ difference }: CellChange): number => ORDER.indexOf(difference.finding)
  return {
    baseline,
    compared: changes.length,
    moved: changes
      .filter(({ difference }) => difference.value !== 0)
      .sort((a, b) => rank(a) - rank(b) || a.difference.value - b.difference.value),
    newHosts: newHostsOf(run, baseline),
    widenings: wideningsOf(run, baseline),
  }
}

function newHostsOf(run: RunRecord, baseline: RunRecord): Contact[] {
  const known = new Set(runTraffic(baseline).contacted.map(entryFor))
  // A baseline whose image came from the cache prepared nothing, and that does not make the registries new.
  const prepared = new Set(baseline.preparations.map(({ environment }) => environment))
  const isRegistry = coverageOf(DEFAULT_EGRESS_ALLOW)
  const preparations = run.preparations.map(({ environment, egress }) => {
    const contacted = egress.contacted.filter((contact) => prepared.has(environment) || !isRegistry(entryFor(contact)))
    return { egress: { ...egress, contacted } }
  })
  return trafficOf([...preparations, ...run.attempts]).contacted.filter((contact) => !known.has(entryFor(contact)))
}
