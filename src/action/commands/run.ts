import { saveState } from '@actions/core'
import { isOneOfSeveral } from '../../report/cells.js'
import { cancellation } from '../../run/caller.js'
import { sessionFor } from '../session.js'
import { STATE } from '../state.js'
import type { Step } from '../step.js'
import { whyNoSecrets } from '../trigger.js'

export async function runCommand(step: Step): Promise<number> {
  const { inputs, trigger } = step
  const { out, shard, concurrency, verbose } = inputs
  // These load while another thread reads the user's files.
  const [opened, { run }, { conclude }, { baselineFor }, { imageCache }, { show, deliver }] = await Promise.all([
    sessionFor(step),
    import('../../run/run.js'),
    import('../../run/conclusion.js'),
    import('../baseline.js'),
    import('../image-cache.js'),
    import('../publish.js'),
  ])
  using session = opened
  const planned = shard !== undefined && (await (await import('../handover.js')).followsPlan(step, session, shard))

  const cancelled = cancellation(step)
  const stopped = new Promise<undefined>((resolve) => cancelled.addEventListener('abort', () => resolve(undefined)))
  const isPart = planned || isOneOfSeveral({ shard })
  const baseline = Promise.race([isPart ? undefined : baselineFor(step, session.plan), stopped])
  // A look-up that can stop the run must do so before the run is paid for. Any other goes on beside it.
  if (inputs.baseline !== 'auto' || session.plan.failOn.length > 0) await baseline

  const finished = await run(session, {
    out,
    shard,
    concurrency,
    verbose,
    baseline,
    cancelled,
    cache: imageCache(step),
    source: trigger.source,
    withoutSecrets: whyNoSecrets(trigger),
    onOpen({ id, dir }) {
      saveState(STATE.runId, id)
      saveState(STATE.runDir, dir)
    },
  })
  const exitCode = conclude(step, finished)
  await show(step, finished, { forMerge: planned })
  // A cancelled step has seconds to live, so it leaves the upload to the post step.
  if (!cancelled.aborted) await deliver(step, finished)
  // Also where the plan has a single shard, its gates are the merge's to enforce.
  return planned && finished.run.result === 'failed' ? 0 : exitCode
}
