import { addAbortListener } from 'node:events'
import type { Readable } from 'node:stream'
import { Failure, InfrastructureError, messageOf } from '../../failure/failure.js'
import { type Answer, type Arguments, Disconnected, type Peer } from '../../rpc/peer.js'
import { type Page, received, type Sent } from '../channel/changes.js'
import { type KnownChanges, type NewChanges, withKnown } from '../channel/known-changes.js'
import type { Settings, SupervisorCalls } from '../channel/protocol.js'
import { batchesOfChanges, batchesOfEntries, copyOf } from '../host/batches.js'
import type { SupervisorStreams } from '../host/supervisor-streams.js'
import type { FindSecret, HostEntry } from '../host-files/entries.js'
import { HOME, isRoot, WORKSPACE } from '../layout.js'
import { LIMITS } from '../limits.js'
import type {
  Changes,
  Collected,
  CollectOptions,
  ExecOptions,
  ExecResult,
  FileChange,
  Observations,
  Sandbox,
  TurnEffects,
  TurnOptions,
} from '../sandbox.js'
import { MissingUser } from '../sandbox.js'
import type { Container, EarlyExit } from './container.js'
import { detachWhenIdle } from './detach.js'
import { DiskWatch } from './disk-watch.js'

interface DockerSandboxOptions {
  readonly findSecret: FindSecret
  /** A sandbox that becomes an image has no limit. */
  readonly diskBytes: number | undefined
  onStop(): void
}

/** For calls that the eval's timeout does not cover. */
const ANSWER_TIMEOUT_MS = { observe: 30_000, changes: 300_000 }

/** A container whose supervisor has connected. */
export class DockerSandbox implements Sandbox {
  workspace = WORKSPACE
  home = HOME
  entrypoint?: readonly string[]
  readonly #container: Container
  readonly #streams: SupervisorStreams
  readonly #peer: Peer<SupervisorCalls>
  readonly #options: DockerSandboxOptions
  #disk: DiskWatch | undefined
  #known: KnownChanges = new Map()
  /** Whether code of the agent's may have run here, and whether as root. Only root can end the supervisor. */
  #exposure: 'none' | 'agent' | 'root' = 'none'
  #isAgentRoot = false
  #users: string[] = []
  #wasSilenced = false
  #earlyExit: Promise<EarlyExit> | undefined
  #lastHandle = 0
  #stopped = false
  /** `observe` may yet find that the checks were interfered with. */
  #needsLastLook = false

  constructor(
    container: Container,
    streams: SupervisorStreams,
    peer: Peer<SupervisorCalls>,
    options: DockerSandboxOptions,
  ) {
    this.#container = container
    this.#streams = streams
    this.#peer = peer
    this.#options = options
    void container.ended.then(() => streams.close())
  }

  async configure(settings: Settings, layerFiles: readonly HostEntry[]): Promise<void> {
    try {
      const { user, workdir } = settings
      for await (const batch of batchesOfEntries(layerFiles))
        await this.#call('addLayerFiles', { user, workdir }, batch)
      this.#isAgentRoot = isRoot(user)
      const { users, ...places } = await this.#call('configure', settings)
      Object.assign(this, places)
      this.#users = users
      this.#watchDisk()
    } catch (thrown) {
      if (thrown instanceof Failure) throw thrown
      throw new InfrastructureError(`The sandbox could not be set up: ${messageOf(thrown)}.`)
    }
  }

  async exec(command: string, { signal, stdin, onOutput, isIdle, ...options }: ExecOptions): Promise<ExecResult> {
    if (options.party === 'agent' && this.#exposure === 'none') this.#exposure = 'agent'
    if (this.#exposure === 'agent' && (this.#isAgentRoot || isRoot(options.user))) this.#exposure = 'root'
    const handle = ++this.#lastHandle
    const isStream = typeof stdin === 'object'
    const isFollowed = isStream || onOutput !== undefined
    const answer = this.#call('exec', { command, handle, stdin: isStream || stdin, isFollowed, ...options }).catch(
      (thrown: Error) => {
        const isDoubtful = thrown.name === 'UsageError' && this.#exposure === 'root'
        throw isDoubtful ? new MissingUser(thrown.message, this.#users) : thrown
      },
    )
    using _cancelling = signal && addAbortListener(signal, () => this.#peer.notify('cancel', handle))
    using _detaching = isIdle && detachWhenIdle(this.#peer, handle, isIdle)
    if (isStream) stdin.on('data', (chunk: Buffer) => this.#peer.notify('writeInput', handle, chunk.toString('base64')))
    const [{ stdout, stderr, ...end }] = await Promise.all([answer, isFollowed && this.#follow(handle, onOutput)])
    return { ...end, stdout: decode(stdout).toString(), stderr: decode(stderr).toString() }
  }

  async readFile(path: string): Promise<Buffer> {
    return decode(await this.#call('readFile', path))
  }

  async writeFile(path: string, data: Uint8Array): Promise<void> {
    if (data.length > LIMITS.fileBytes) {
      throw new Error(`Cannot write ${path}: the limit is ${LIMITS.fileBytes} bytes. Use c.copyIn() for more.`)
    }
    await this.#call('writeFile', { path, data: Buffer.from(data).toString('base64') })
  }

  async copyIn(hostPath: string, dest: string): Promise<string> {
    const { digest, batches } = await copyOf(hostPath, dest, this, this.#options.findSecret)
    for await (const batch of batches) {
      const { watched } = await this.#call('place', batch, true)
      this.#needsLastLook ||= watched
    }
    return digest
  }

  async apply(files: readonly FileChange[]): Promise<void> {
    // No agent runs in the sandbox of `c.grade`, but the checks there run what it wrote.
    if (this.#exposure === 'none') this.#exposure = 'agent'
    for await (const batch of batchesOfChanges(files, this)) await this.#call('place', batch, false)
  }

  async collect(path: string, options: CollectOptions): Promise<Collected> {
    return received<Collected>(await this.#call('collect', path, options), this.#page)
  }

  unmatched(patterns: readonly string[]): Promise<number[]> {
    return this.#call('unmatched', patterns)
  }

  unpack(archive: Readable): Promise<void> {
    return this.#container.unpack(archive)
  }

  async markBaseline(): Promise<void> {
    await this.#call('markBaseline')
  }

  async changes(): Promise<Changes> {
    const known = this.#known
    return this.#receive(await this.#within(ANSWER_TIMEOUT_MS.changes, this.#call('changes', [...known.keys()])), known)
  }

  beginTurn(options: TurnOptions): Promise<void> {
    return this.#within(ANSWER_TIMEOUT_MS.changes, this.#call('beginTurn', options))
  }

  async endTurn(): Promise<TurnEffects> {
    const known = this.#known
    const effects = await this.#within(ANSWER_TIMEOUT_MS.changes, this.#call('endTurn', [...known.keys()]))
    this.#needsLastLook ||= effects.leftRunning || effects.hasAlteredTool
    return { ...effects, changes: await this.#receive(effects.changes, known) }
  }

  async shell(env: Record<string, string>): Promise<number> {
    const { command, identity } = await this.#call('shellCommand', env)
    return this.#container.interact(identity, this.workspace, command)
  }

  async observe(): Promise<Observations> {
    try {
      await this.#within(ANSWER_TIMEOUT_MS.observe, this.#disk?.look() ?? Promise.resolve())
      return await this.#within(ANSWER_TIMEOUT_MS[this.#needsLastLook ? 'changes' : 'observe'], this.#call('observe'))
    } catch {
      const { outOfMemory = false, isFromInside = false } = (await this.#earlyExit) ?? {}
      const limits = {
        outOfMemory,
        outOfDisk: this.#disk?.isPastLimit,
        endedFromInside: this.#wasSilenced || (isFromInside && this.#exposure === 'root'),
      }
      return { unreachable: 0, lookedUp: [], remarks: [], ...limits, uncheckedCopies: this.#needsLastLook }
    }
  }

  /** Makes an image of what the sandbox now holds. */
  async commit(tag: string, label: string): Promise<void> {
    await this.#call('prepareCommit')
    await this.#container.commit(tag, label)
  }

  async stop(): Promise<void> {
    this.#stopped = true
    // The supervisor exits when its streams close, which ends every other process.
    this.#streams.close()
    this.#options.onStop()
  }

  readonly #page = (number: number): Promise<Page> =>
    this.#within(ANSWER_TIMEOUT_MS.changes, this.#call('page', number))

  /** `known` is as it was when the call began, since another may have ended meanwhile. */
  async #receive(sent: Sent<NewChanges>, known: KnownChanges): Promise<Changes> {
    const changes = await received<NewChanges>(sent, this.#page)
    this.#known = withKnown(changes, known)
    return { files: [...this.#known.values()], omitted: changes.omitted, lacksExisting: changes.lacksExisting }
  }

  #watchDisk(): void {
    const { diskBytes } = this.#options
    if (diskBytes === undefined) return
    // No timeout can end a command while the supervisor does not answer, so the whole sandbox has to go.
    const endIfSilenced = (isSilent: boolean): void => {
      if (!isSilent || this.#exposure !== 'root' || this.#stopped) return
      this.#wasSilenced = true
      void this.stop()
    }
    const probe = {
      freeBytes: () => {
        const timer = setTimeout(endIfSilenced, ANSWER_TIMEOUT_MS.changes, true).unref()
        return this.#call('freeBytes').finally(() => clearTimeout(timer))
      },
      writtenBytes: () => this.#call('writtenBytes', diskBytes),
      engineBytes: () => {
        if (this.#exposure === 'root') this.#container.isSuspended().then(endIfSilenced, () => {})
        return this.#container.writtenBytes()
      },
    }
    this.#disk = new DiskWatch(diskBytes, probe, () => void this.stop())
    void this.#disk.run()
  }

  async #follow(handle: number, onOutput: ExecOptions['onOutput']): Promise<void> {
    for (let piece = await this.#call('readOutput', handle); piece; piece = await this.#call('readOutput', handle)) {
      await onOutput?.(piece.stream, decode(piece.data))
    }
  }

  async #call<Method extends keyof SupervisorCalls>(
    method: Method,
    ...args: Arguments<SupervisorCalls[Method]>
  ): Promise<Answer<SupervisorCalls[Method]>> {
    try {
      return await this.#peer.call(method, ...args)
    } catch (thrown) {
      if (!(thrown instanceof Disconnected)) throw thrown
      if (this.#disk?.isPastLimit) throw new Error('The sandbox passed its disk limit.')
      if (this.#stopped) throw new Error('The sandbox was stopped.')
      this.#earlyExit ??= this.#container.earlyExit()
      throw (await this.#earlyExit).failure
    }
  }

  #within<T>(timeoutMs: number, answer: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(new Error(`The sandbox gave no answer in ${timeoutMs / 1000} s.`))
      const timer = setTimeout(giveUp, timeoutMs)
      answer.then(resolve, reject).finally(() => clearTimeout(timer))
    })
  }
}

function decode(base64: string): Buffer {
  return Buffer.from(base64, 'base64')
}
