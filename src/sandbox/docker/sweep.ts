import { setTimeout as sleep } from 'node:timers/promises'
import { isKnownDead, OWNER } from '../host/owner.js'
import { type Engine, statusOf } from './engine.js'

const RUN_LABEL = 'reeval.run'
const OWNER_LABEL = 'reeval.owner'
/** A supervisor ends with its run, so a container that is stopped and this old is no live run's. */
const ABANDONED_AFTER_S = 24 * 3600
const REMOVAL_TRIES = 100

export function labelsFor(runId: string): Record<string, string> {
  return { [RUN_LABEL]: runId, [OWNER_LABEL]: OWNER }
}

/** Removes the containers of runs that have died, and those of `runId`. */
export async function sweepContainers(engine: Engine, runId?: string): Promise<void> {
  const containers = await engine.api.listContainers({ all: true, filters: { label: [RUN_LABEL] } })
  const left = containers.filter(
    ({ Labels, Names, State, Created }) =>
      // A container that a user starts from one of our images inherits the labels, but not the name.
      Names.some((name) => name.startsWith(`/reeval-${Labels[RUN_LABEL]}-`)) &&
      (Labels[RUN_LABEL] === runId ||
        isKnownDead(Labels[OWNER_LABEL] ?? '') ||
        (State !== 'running' && Date.now() / 1000 - Created > ABANDONED_AFTER_S)),
  )
  await Promise.all(left.map(({ Id }) => removeContainer(engine, Id)))
}

/** Resolves to whether it is gone, and never rejects. */
export async function removeContainer({ api }: Engine, name: string): Promise<boolean> {
  for (let tries = 0; tries < REMOVAL_TRIES; tries++) {
    const status = await api
      .getContainer(name)
      .remove({ force: true, v: true })
      .then(() => 204, statusOf)
    // Someone else is removing it, or it is still starting.
    if (status !== 409) return status === 204 || status === 404
    await sleep(50)
  }
  return false
}
