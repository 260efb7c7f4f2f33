import { error, saveState, setOutput } from '@actions/core'
import { type Caller, cancellation, createCaller, exit, explainExit } from '../run/caller.js'
import { openSession, type Session } from '../run/session.js'
import { type Inputs, readInputs, readSecrets } from './inputs.js'
import { STATE } from './state.js'

export async function main(dist: string): Promise<void> {
  const caller = createCaller(dist)
  try {
    readSecrets(caller.vault)
    const inputs = readInputs()
    process.chdir(inputs.workingDirectory)
    exit(await COMMANDS[inputs.command](caller, inputs))
  } catch (thrown) {
    const { message, exitCode } = explainExit(thrown)
    error(caller.log.safe(message))
    setOutput('result', 'error')
    exit(exitCode)
  }
}

function sessionFor(caller: Caller, { config, profile, filters }: Inputs): Promise<Session> {
  return openSession(caller, config, { profile, filters, environments: [], harnesses: [], inCi: true })
}

const COMMANDS: Record<Inputs['command'], (caller: Caller, inputs: Inputs) => Promise<number>> = {
  async plan(caller, inputs) {
    using session = await sessionFor(caller, inputs)
    const { printPlan } = await import('../run/plan.js')
    printPlan(session, inputs.shard)
    return 0
  },

  async run(caller, inputs) {
    const { out, shard, concurrency, verbose } = inputs
    const [opened, { run }, { conclude, readBaseline }, { publishToJob }] = await Promise.all([
      sessionFor(caller, inputs),
      import('../run/run.js'),
      import('../run/conclusion.js'),
      import('./job.js'),
    ])
    using session = opened
    const baseline = await readBaseline(inputs.baseline)
    const onOpen = ({ id, dir }: { id: string; dir: string }): void => {
      saveState(STATE.runId, id)
      saveState(STATE.runDir, dir)
    }
    const cancelled = cancellation(caller)
    const finished = await run(session, { out, shard, concurrency, baseline, verbose, onOpen, cancelled })
    const exitCode = conclude(caller, finished, baseline)
    // A cancelled step has seconds to live, so it leaves the rest to the post step.
    if (cancelled.aborted) return exitCode
    await publishToJob(caller, finished, inputs, session.plan.root)
    saveState(STATE.published, 'true')
    return exitCode
  },
}
