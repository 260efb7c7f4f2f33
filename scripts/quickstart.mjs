import { runInForeground } from './lab/commands.mjs'
import { canPull, withEngine } from './lab/engine.mjs'
import { ensureImage } from './lab/images.mjs'
import { REPOSITORY } from './lab/node-modules.mjs'
import { main, shout } from './lab/terminal.mjs'

const DEFAULT_IMAGE = 'node:24'

/** The variables that tell the example which sandbox to use. */
async function chooseSandbox(engine) {
  if (await canPull(engine, DEFAULT_IMAGE)) return { env: { DOCKER_HOST: engine.host } }
  try {
    return { env: { DOCKER_HOST: engine.host, QUICKSTART_IMAGE: await ensureImage(engine, 'base') } }
  } catch (error) {
    return { env: { QUICKSTART_SANDBOX: 'fake' }, whyFake: error.message }
  }
}

async function quickstart(engine, interruption) {
  const { env, whyFake } = await chooseSandbox(engine)
  interruption.throwIfAborted()
  const example = [process.execPath, 'examples/quickstart/start.mjs', ...process.argv.slice(2)]
  const exitCode = await runInForeground([...engine.enter, ...example], { env, cwd: REPOSITORY })
  if (whyFake) shout(['NOTHING WAS ISOLATED: this ran in fakeSandbox(), directly on this machine.', whyFake])
  return exitCode
}

await main(() => withEngine(quickstart))
