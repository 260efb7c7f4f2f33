import { capture, exitCodeFor, handlingSignals, succeeds } from './commands.mjs'
import { canInstallPackages } from './debian.mjs'
import { isRoot } from './home.mjs'
import { joinPrivateEngine, leavePrivateEngine, PRIVATE_HOST, privateEnginePid } from './private-engine.mjs'
import { say } from './terminal.mjs'

/**
 * Finds or starts a Docker engine for the work. Its `kind` is 'private' (the lab's), 'own' (the user's) or 'none', with
 * a `reason`. `enter` goes before a command that is to share the engine's network. The work also gets an
 * AbortSignal, by which to tell set-up that was interrupted from set-up that failed.
 */
export async function withEngine(work) {
  const engine = await acquireEngine()
  const interruption = new AbortController()
  const releaseAndExit = (signal) => {
    interruption.abort(new Error('interrupted'))
    engine.release().finally(() => process.exit(exitCodeFor(signal)))
  }
  try {
    return await handlingSignals(releaseAndExit, () => work(engine, interruption.signal))
  } finally {
    await engine.release()
  }
}

async function acquireEngine() {
  if (!(isRoot && privateEnginePid())) {
    const host = await ownEngineHost()
    if (host) return { kind: 'own', host, enter: [], release: async () => {} }
    if (!canInstallPackages) {
      return noEngine(
        'No Docker engine answers. Start one, or run this as root on Debian or Ubuntu to get a private one.',
      )
    }
    say("no Docker engine answers, so this uses Debian's, privately, and stops it afterwards")
  }
  return acquirePrivateEngine({ keepUp: false }).catch((error) => noEngine(error.message))
}

export async function acquirePrivateEngine({ keepUp }) {
  const pid = await joinPrivateEngine({ keepUp })
  return {
    kind: 'private',
    host: PRIVATE_HOST,
    enter: ['nsenter', `--net=/proc/${pid}/ns/net`],
    release: leavePrivateEngine,
  }
}

export function docker(engine, ...args) {
  return ['docker', '--host', engine.host, ...args]
}

/** Whether the engine has that image or can pull it. The private engine has no route out, so it is not asked. */
export async function canPull(engine, image) {
  if (engine.kind !== 'own') return false
  if (await succeeds(docker(engine, 'image', 'inspect', image))) return true
  say(`pulling ${image}…`)
  return succeeds(docker(engine, 'pull', image))
}

async function ownEngineHost() {
  try {
    const host =
      process.env.DOCKER_HOST || (await capture(['docker', 'context', 'inspect', '-f', '{{.Endpoints.docker.Host}}']))
    await capture(docker({ host }, 'version'), { timeout: 15_000 })
    return host
  } catch {
    return undefined
  }
}

function noEngine(reason) {
  return { kind: 'none', reason, enter: [], release: async () => {} }
}
