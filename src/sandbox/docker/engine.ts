import { execFile, spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import Docker from 'dockerode'
import { Failure, InfrastructureError, messageOf, UsageError } from '../../failure/failure.js'
import { BoundedOutput } from '../command/output.js'

const DEFAULT_SOCKET = '/var/run/docker.sock'
const PING_MS = 15_000
const RESTART_MS = 20_000
const TAIL_LINES = 20

/** A Docker engine that has answered. */
export interface Engine {
  readonly api: Docker
  /** In the form of DOCKER_HOST. */
  readonly address: string
}

export async function connect(): Promise<Engine> {
  const address = await findAddress()
  if (address.startsWith('ssh://')) {
    throw new UsageError(
      `The engine at ${address} is reached over SSH, which reeval does not speak. Forward its socket with ` +
        `\`ssh -L /tmp/docker.sock:${DEFAULT_SOCKET} …\`, and set DOCKER_HOST=unix:///tmp/docker.sock.`,
    )
  }
  try {
    const api = new Docker(address.startsWith('unix://') ? { socketPath: address.slice('unix://'.length) } : undefined)
    await ping(api)
    return { api, address }
  } catch (error) {
    const fix =
      (error as NodeJS.ErrnoException).code === 'EACCES'
        ? 'Add this user to the `docker` group, and log in again.'
        : 'Start Docker, or set DOCKER_HOST. Where isolation does not matter, use `sandbox: fakeSandbox()`.'
    throw new InfrastructureError(`No Docker engine answers at ${address} (${messageOf(error)}). ${fix}`)
  }
}

/** Resolves once the engine answers, or has had the time that a restart takes. */
export async function awaitRestart({ api }: Engine): Promise<void> {
  const deadline = Date.now() + RESTART_MS
  while (Date.now() < deadline) {
    if (await ping(api).catch(() => false)) return
    await sleep(250)
  }
}

function ping(api: Docker): Promise<unknown> {
  // Its types leave out the options.
  return Reflect.apply(api.ping, api, [{ abortSignal: AbortSignal.timeout(PING_MS) }])
}

async function findAddress(): Promise<string> {
  const { DOCKER_HOST, DOCKER_CONTEXT } = process.env
  if (DOCKER_HOST) return DOCKER_HOST
  if (!DOCKER_CONTEXT && existsSync(DEFAULT_SOCKET)) return `unix://${DEFAULT_SOCKET}`
  // Docker Desktop, Colima and rootless engines are known only to the client's context.
  return promisify(execFile)('docker', ['context', 'inspect', '--format', '{{.Endpoints.docker.Host}}']).then(
    ({ stdout }) => stdout.trim(),
    () => `unix://${DEFAULT_SOCKET}`,
  )
}

export function statusOf(thrown: unknown): number | undefined {
  return (thrown as { statusCode?: number } | undefined)?.statusCode
}

/** A request that the engine refused would be refused again. Anything else may pass. */
export function engineFailure(doing: string, thrown: unknown): Failure {
  if (thrown instanceof Failure) return thrown
  const cause = (thrown as { json?: { message?: string } }).json?.message ?? messageOf(thrown)
  const retryable = (statusOf(thrown) ?? 500) >= 500
  return new InfrastructureError(`The Docker engine failed to ${doing}: ${cause.trim()}`, { retryable })
}

export interface ClientCall {
  /** As in 'pull node:24'. */
  readonly doing: string
  /** Without it, the client gets this process's terminal. */
  readonly quiet?: { input?: Readable; signal: AbortSignal }
}

/** Runs the `docker` command, which knows the user's registry logins and builders. Resolves to its exit code. */
export function runClient({ address }: Engine, args: string[], { doing, quiet }: ClientCall): Promise<number> {
  const env = { ...process.env, DOCKER_HOST: address, DOCKER_CONTEXT: undefined }
  const child = spawn('docker', args, { env, signal: quiet?.signal, stdio: quiet ? 'pipe' : 'inherit' })
  const output = new BoundedOutput(64 * 1024)
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk: Buffer) => output.add(chunk))
  return new Promise((resolve, reject) => {
    const fail = (cause: string): void => reject(new InfrastructureError(`Docker failed to ${doing}: ${cause}`))
    child.stdin?.on('error', () => {})
    if (quiet?.input && child.stdin) quiet.input.once('error', reject).pipe(child.stdin)
    else child.stdin?.end()
    child.on('error', (error: NodeJS.ErrnoException) =>
      fail(error.code === 'ENOENT' ? 'the `docker` command is not on PATH.' : error.message),
    )
    child.once('close', (code) => {
      if (code === 0 || !quiet) resolve(code ?? 1)
      else fail(`\n${output.take().toString().trim().split(/\n+/).slice(-TAIL_LINES).join('\n')}`)
    })
  })
}
