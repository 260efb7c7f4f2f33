import { FILES } from '../records/layout.js'
import type { RunRecord } from '../records/schema.js'
import type { RunWriter } from '../records/writer.js'
import { inPlanOrder } from './cells.js'
import { renderJunit } from './junit.js'
import { renderSummary } from './summary/summary.js'
import { judgeRun } from './verdict.js'

/** Judges the run, writes its reports and run.json, and resolves to the masked run as it was written. */
export async function publish(writer: RunWriter, run: RunRecord, baseline?: RunRecord): Promise<RunRecord> {
  // The baseline was masked when it was written, so a host or an entry is the same only once this run's is too.
  const masked = writer.mask({ ...run, attempts: inPlanOrder(run) })
  const reference = baseline && writer.mask(baseline)
  return writer.finish({ ...masked, ...judgeRun(masked, reference) }, (final) => ({
    [FILES.summary]: renderSummary(final, { baseline: reference }),
    [FILES.junit]: renderJunit(final),
  }))
}
