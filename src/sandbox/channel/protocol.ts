// The supervisor opens streams to the host: connections to a Unix socket, or HTTP/2 streams over the container's
// standard input and output. Each begins with one frame, its Opening. The first stream then carries calls in both
// directions. Every other carries the bytes of one relayed connection, untouched. Bytes in a call are base64.

import type { Identity } from '../layout.js'
import type {
  Collected,
  CollectOptions,
  DockerSpec,
  ExecOptions,
  ExecResult,
  NetworkOptions,
  Observations,
  TurnEffects,
  TurnOptions,
} from '../sandbox.js'
import type { FileWrite } from '../workspace/files.js'
import type { InheritedIgnores } from '../workspace/gitignore.js'
import type { Places } from '../workspace/paths.js'
import type { Page, Sent } from './changes.js'
import type { NewChanges } from './known-changes.js'

export type Opening = { kind: 'control' } | ({ kind: 'relay'; id: number } & Origin)

export interface Origin {
  party: 'agent' | 'checks'
  target?: { host: string; port: number }
}

export interface Settings
  extends Omit<NetworkOptions, 'onConnection' | 'authority'>,
    Pick<DockerSpec, 'user' | 'workdir'> {
  /** This sandbox becomes an image, and no agent runs in it. */
  readonly preparing: boolean
  /** `addLayerFiles` was called, so the image's baseline is out of date. */
  readonly hasLayerFiles: boolean
  readonly imageEnv: Record<string, string>
  readonly imageWorkdir: string
  readonly ignores?: InheritedIgnores
  /** PEM: what is trusted beyond the image's own roots. */
  readonly extra: string
}

export interface ExecRequest extends Omit<ExecOptions, 'signal' | 'isIdle' | 'stdin' | 'onOutput'> {
  readonly command: string
  /** Names the command in later calls. */
  readonly handle: number
  /** `true`: it comes by `writeInput`. */
  readonly stdin?: string | true
  /** The output goes by `readOutput`. */
  readonly isFollowed: boolean
}

export interface SentOutput {
  stream: 'stdout' | 'stderr'
  data: string
}

/** What the host asks of the supervisor. */
export interface SupervisorCalls {
  /** Comes before `configure`, as often as needed. */
  addLayerFiles(spec: Pick<DockerSpec, 'user' | 'workdir'>, writes: FileWrite[]): Promise<void>
  configure(settings: Settings): Promise<Places & { users: string[] }>
  exec(request: ExecRequest): Promise<ExecResult>
  /** The next piece of a followed command's output. Undefined at its end. */
  readOutput(handle: number): Promise<SentOutput | undefined>
  /** Adds to the input of a command that was given `stdin: true`. */
  writeInput(handle: number, data: string): Promise<void>
  /** Ends the command that was given this handle, if it still runs. */
  cancel(handle: number): Promise<void>
  /** Whether that command has jobs, and each listens for connections. */
  hasOnlyServers(handle: number): Promise<boolean>
  /** Ends the command, and leaves its jobs running. */
  detach(handle: number): Promise<void>
  readFile(path: string): Promise<string>
  writeFile(file: { path: string; data: string }): Promise<void>
  /** `watched`: a process of the agent's could change these, and `observe` will say whether it did. */
  place(writes: FileWrite[], isCopy: boolean): Promise<{ watched: boolean }>
  markBaseline(): Promise<void>
  /** `known` has the ids of the changes that the host has already. */
  changes(known: string[]): Promise<Sent<NewChanges>>
  beginTurn(options: TurnOptions): Promise<void>
  endTurn(known: string[]): Promise<Omit<TurnEffects, 'changes'> & { changes: Sent<NewChanges> }>
  collect(path: string, options: CollectOptions): Promise<Sent<Collected>>
  /** More of the files that one of those three calls began to send. */
  page(number: number): Promise<Page>
  unmatched(patterns: readonly string[]): Promise<number[]>
  observe(): Promise<Observations>
  /** On the engine's disk. */
  freeBytes(): Promise<number>
  /** Since the start. Counting stops once it is past `limit`. */
  writtenBytes(limit: number): Promise<number>
  /** Returns the command that starts an interactive shell with these variables. */
  shellCommand(env: Record<string, string>): Promise<{ command: string[]; identity: Identity }>
  /** Ends every command and undoes the temporary edits, so that the container can become an image. */
  prepareCommit(): Promise<void>
}

/** What the supervisor asks of the host. A Unix socket has no reset, so aborts travel beside the bytes. */
export interface HostCalls {
  /** The host's bytes on that connection have stopped. Did it abort? */
  wasAborted(id: number): boolean
  /** The client aborted that connection. */
  abort(id: number): void
}
