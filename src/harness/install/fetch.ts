import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { createReadStream, createWriteStream } from 'node:fs'
import { readdir, rm } from 'node:fs/promises'
import { delimiter, dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { promisify } from 'node:util'
import { EnvHttpProxyAgent, interceptors, request } from 'undici'
import { messageOf } from '../../failure/failure.js'
import { makeRunFolder } from '../../sandbox/host/run-folder.js'
import { once } from '../../sandbox/host-files/host-files.js'

const TIMEOUT_MS = 15 * 60_000

/** Fetches each of a run's agents once, however many images it goes into. Its methods resolve to a .tar.gz. */
export class Fetcher {
  /** The project's folder, whose .npmrc counts. */
  readonly #root: string
  readonly #runId: string
  readonly #closing = new AbortController()
  readonly #fetched = new Map<string, Promise<string>>()
  readonly #folders: string[] = []

  constructor(root: string, runId: string) {
    this.#root = root
    this.#runId = runId
  }

  npm(spec: string): Promise<string> {
    return this.#fetch(spec, (folder, signal) => pack(spec, folder, this.#root, signal))
  }

  /** `remedy` ends the message if it cannot be had. */
  download(url: string, remedy: string): Promise<string> {
    return this.#fetch(url, (folder, signal) => download(url, remedy, folder, signal))
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.allSettled(this.#fetched.values())
    await Promise.all(this.#folders.map((folder) => rm(folder, { recursive: true, force: true })))
  }

  #fetch(name: string, fill: (folder: string, signal: AbortSignal) => Promise<void>): Promise<string> {
    return once(this.#fetched, name, async () => {
      this.#closing.signal.throwIfAborted()
      const folder = makeRunFolder(this.#runId)
      this.#folders.push(folder)
      // A later image tries again.
      await fill(folder, this.#closing.signal).catch((thrown: unknown) => {
        this.#fetched.delete(name)
        throw thrown
      })
      return join(folder, ...(await readdir(folder)))
    })
  }
}

/** npm itself does this, so that its registries, logins, proxy, CA, retries, cache and integrity check all apply. */
async function pack(spec: string, folder: string, root: string, signal: AbortSignal): Promise<void> {
  // --force, or a project whose devEngines name another package manager would stop it.
  const flags = ['--ignore-scripts', '--workspaces=false', '--force', '--loglevel=error', '--no-update-notifier']
  // A runner with no Node of its own still has the npm beside the Node that runs actions.
  const env = { ...process.env, PATH: [process.env.PATH, dirname(process.execPath)].join(delimiter) }
  const options = { cwd: root, env, signal, timeout: TIMEOUT_MS }
  await promisify(execFile)('npm', ['pack', spec, `--pack-destination=${folder}`, ...flags], options).catch(
    (error: Error & { stderr?: string }) => {
      const said = (error.stderr ?? '').split('\n').filter((line) => line && !/complete log|_logs/.test(line))
      const cause = said.slice(0, 5).join('\n') || error.message
      throw new Error(`npm could not fetch ${spec}. Check its \`version\`, and this machine's npm registry.\n${cause}`)
    },
  )
}

export async function sha256Of(file: string): Promise<string> {
  const hash = createHash('sha256')
  await pipeline(createReadStream(file), hash)
  return hash.digest('hex')
}

async function download(url: string, remedy: string, folder: string, signal: AbortSignal): Promise<void> {
  const agent = new EnvHttpProxyAgent()
  const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: 5 }), interceptors.retry({ maxRetries: 2 }))
  try {
    const { statusCode, body } = await request(url, { dispatcher, signal })
    await pipeline(body, createWriteStream(join(folder, 'package.tar.gz')))
    if (statusCode !== 200) throw new Error(`it answered ${statusCode}`)
  } catch (thrown) {
    throw new Error(`this machine could not fetch ${url}: ${messageOf(thrown)}. ${remedy}`)
  } finally {
    await agent.destroy()
  }
}
