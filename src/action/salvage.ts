import { dirname, resolve } from 'node:path'
import { warning } from '@actions/core'
import { RunWriter } from '../records/writer.js'
import { publish } from '../report/publish.js'
import { createCaller, exit, explainExit } from '../run/caller.js'
import { sweep } from '../sandbox/provider.js'
import { readInputs, readSecrets } from './inputs.js'
import { publishToJob } from './job.js'

/** Removes what an interrupted run left behind, and publishes the attempts that it finished. */
export async function salvage(dist: string, id: string, dir: string): Promise<void> {
  const caller = createCaller(dist)
  const publishRest = async (): Promise<void> => {
    readSecrets(caller.vault)
    const inputs = readInputs()
    const writer = await RunWriter.reopen(dir, caller.vault.masker)
    const run = writer.run.finishedAt ? writer.run : await publish(writer, writer.run)
    await publishToJob(
      caller,
      { run, dir },
      inputs,
      dirname(resolve(inputs.workingDirectory, inputs.config ?? 'config')),
    )
  }
  for (const outcome of await Promise.allSettled([sweep(id), publishRest()])) {
    if (outcome.status === 'rejected') warning(caller.log.safe(explainExit(outcome.reason).message))
  }
  exit(0)
}
