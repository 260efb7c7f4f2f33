import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { saveState } from '@actions/core'
import { needsBaselineFirst } from '../../plan/plan.js'
import { NOT_SET } from '../../plan/secret-values.js'
import type { RunRecord } from '../../records/schema.js'
import { isOneOfSeveral } from '../../report/verdict/cells.js'
import { cancellation } from '../../run/process/caller.js'
import { importAhead } from '../../run/process/import-ahead.js'
import { artifactClient } from '../github/artifacts.js'
import { projectFor } from '../project.js'
import { STATE } from '../state.js'
import type { Step } from '../step.js'
import { whyNoSecrets } from '../trigger.js'

/** By then the first container has been asked for, and this thread has time to load GitHub's libraries. */
const HEAD_START_MS = 150
const LIBRARIES = [() => import('../../gateway/tunnel/authority.js'), artifactClient, () => import('../github/api.js')]

export async function runCommand(step: Step): Promise<number> {
  const { inputs, trigger } = step
  const { out, shard, concurrency, verbose } = inputs
  // These load while another thread reads the user's files.
  const opening = projectFor(step)
  const importing = Promise.all([
    import('../../run/run.js'),
    import('../../run/conclusion.js'),
    import('../baseline.js'),
    import('../image-cache.js'),
    import('../publish.js'),
  ])
  importing.then(() => importAhead(opening, LIBRARIES)).catch(() => {})
  const [opened, [{ run }, { conclude }, { baselineFor }, { imageCache }, { show, deliver }]] = await Promise.all([
    opening,
    importing,
  ])
  using loaded = opened
  const handover = shard && (await (await import('../handover.js')).planFollowedBy(step, loaded, shard))

  const cancelled = cancellation(step)
  const stopped = once(cancelled, 'abort').then(() => undefined)
  const isVerifying = inputs.command === 'verify'
  const isNeededFirst = needsBaselineFirst(loaded.plan)
  const findBaseline = async (): Promise<RunRecord | undefined> => {
    if (isVerifying) return undefined
    // The merge compares. A shard needs the baseline only to choose its attempts.
    if (!isNeededFirst && (handover || isOneOfSeveral({ shard }))) return undefined
    return handover ? handover.baseline : Promise.race([baselineFor(step, loaded.plan), stopped])
  }
  const underWay = sleep(HEAD_START_MS)
  // If it fails to load, the upload says so.
  underWay.then(artifactClient).catch(() => {})
  // A look-up that can stop the run must do so before the run is paid for. Any other goes on beside it.
  const canStop = isNeededFirst || inputs.baseline !== 'auto' || loaded.plan.failOn.length > 0
  const baseline = canStop ? await findBaseline() : underWay.then(findBaseline)

  const finished = await run(loaded, {
    out,
    shard,
    concurrency,
    verbose,
    baseline,
    cancelled,
    cache: imageCache(step),
    source: trigger.source,
    withoutSecrets: whyNoSecrets(trigger) ?? (isVerifying ? NOT_SET : undefined),
    onOpen({ id, dir }) {
      saveState(STATE.runId, id)
      saveState(STATE.runDir, dir)
    },
  })
  const exitCode = conclude(step, finished)
  const forMerge = handover !== undefined || inputs.command === 'shard'
  await show(step, finished, { forMerge })
  // A cancelled step has seconds to live, so it leaves the upload to the post step.
  if (!cancelled.aborted) await deliver(step, finished)
  // Also where there is a single shard, its gates are the merge's to enforce.
  return forMerge && finished.run.result === 'failed' ? 0 : exitCode
}
