import { join } from 'node:path'
import { agentPackages } from './agent-packages.mjs'
import { runInForeground } from './commands.mjs'
import { withEngine } from './engine.mjs'
import { LAB_HOME } from './home.mjs'
import { RECIPES } from './image-recipes.mjs'
import { ensureImage } from './images.mjs'
import { checkNewNetwork, IN_NEW_NETWORK, RUNNER_ADDRESS } from './network.mjs'
import { PROGRAMS } from './programs.mjs'

/** Gets all that tests may need. `have` maps each need that is met to its value, and `missing` each other to why not. */
export async function prepareLab(engine) {
  const providers = {
    engine: async () => (engine.kind === 'none' ? refuse(engine.reason) : engine.host),
    labHosts: async () => {
      if (engine.kind !== 'private') await checkNewNetwork(engine.host)
      return RUNNER_ADDRESS
    },
    privateEngine: async () =>
      engine.kind === 'private' ? engine.host : refuse("Only the lab's own engine shares a network with lab hosts."),
    ...Object.fromEntries(Object.keys(RECIPES).map((name) => [`${name}Image`, () => ensureImage(engine, name)])),
    agentPackages,
    ...PROGRAMS,
  }
  const lab = { have: {}, missing: {} }
  await Promise.all(
    Object.entries(providers).map(async ([need, provide]) => {
      try {
        lab.have[need] = await provide()
      } catch (error) {
        lab.missing[need] = error.message
      }
    }),
  )
  return lab
}

/** Runs a command with the lab's engine and network. test/support/needs.ts reads what it is told in REEVAL_LAB. */
export function runInLab(command, { cwd } = {}) {
  return withEngine(async (engine, interruption) => {
    const lab = await prepareLab(engine)
    interruption.throwIfAborted()
    const enter = engine.kind !== 'private' && lab.have.labHosts ? IN_NEW_NETWORK : engine.enter
    const env = {
      REEVAL_LAB: JSON.stringify(lab),
      DOCKER_HOST: engine.host ?? `unix://${join(LAB_HOME, 'no-engine.sock')}`,
    }
    return { exitCode: await runInForeground([...enter, ...command], { env, cwd }), missing: lab.missing }
  })
}

/** One line for each reason, since a missing engine takes several needs with it. */
export function describeMissing(missing) {
  const needsFor = (reason) => Object.keys(missing).filter((need) => missing[need] === reason)
  return [...new Set(Object.values(missing))].map((reason) => `Missing ${needsFor(reason).join(', ')}: ${reason}`)
}

function refuse(reason) {
  throw new Error(reason)
}
