import type { Duplex, Readable } from 'node:stream'
import type { Party } from '../secrets/spec.js'
import type { FindSecret } from './host-files/entries.js'
import type { HostFiles, HostSources } from './host-files/host-files.js'

/** What `docker()` and `fakeSandbox()` describe. Host paths are absolute. */
export type SandboxSpec = DockerSpec | { kind: 'fake' }

export type { FileSpec, WorkspaceSpec } from './host-files/host-files.js'

export interface DockerSpec {
  kind: 'docker'
  from: { image: string } | { dockerfile: string; context: string }
  /** A name or a uid from the image's /etc/passwd. Without it, the sandbox adds a user of its own. */
  user?: string
  /** Absolute and normalised. */
  workdir?: string
  /** The image's USER and WORKDIR are the defaults, and its ENTRYPOINT is started. */
  inherit?: boolean
  memoryBytes?: number
  diskBytes?: number
  cpus?: number
  processes?: number
}

/** One for each run and kind of sandbox. What it throws is a Failure. */
export interface SandboxBackend {
  /** Pulls or builds. Calls for the same image share the work, as do those of `derive`. */
  baseImage(spec: SandboxSpec): Promise<Image>
  /** Begins the downloads that these layers will need, so that they overlap the pull and each other. It never rejects. */
  downloadAhead?(spec: SandboxSpec, layers: readonly Layer[]): Promise<void>
  /** The parent plus a layer. It is keyed by content, and made only if neither the engine nor the cache has it. */
  derive(parent: Image, layer: Layer): Promise<Image>
  /** Says what a cell uses now. What no cell of the project uses any more is removed by `close`. */
  recordUse(cell: string, image: Image, isComplete: boolean): void
  start(image: Image, network: NetworkOptions): Promise<Sandbox>
  /** Removes whatever this run still has, also sandboxes that are running or starting. */
  close(): Promise<void>
}

export interface BackendOptions {
  /** Goes on every container and temporary folder. */
  readonly runId: string
  /** The path of the supervisor's bundle. */
  readonly supervisor: string
  readonly cache?: ImageCache
  /** Whose images they are, and where that is remembered between runs. */
  readonly project: { root: string; stateFolder?: string }
  readonly hostFiles: HostFiles
  /** Says that something slow has begun, such as a pull or a build. */
  onProgress(line: string): void
  readonly findSecret: FindSecret
}

/** Keeps images between jobs. It never rejects: a cache that is down costs only time. */
export interface ImageCache {
  /** Begins to download the recipe's newest entry, which `restore` uses if it has the right key. False if there is none. */
  downloadAhead(recipe: string): Promise<boolean>
  /** Calls `load` with the entry's file, if there is one. False when there is none, or when `load` rejected. */
  restore(entry: CacheEntry, load: (file: string) => Promise<void>): Promise<boolean>
  /** `write` makes the file. */
  save(entry: CacheEntry, write: (file: string) => Promise<void>): Promise<void>
  /** Removes what was downloaded and not used. */
  close(): void
}

export interface CacheEntry {
  /** What an image is made from, as far as that is known before the pull. */
  readonly recipe: string
  /** Tells apart what one recipe gave on different pulls. */
  readonly key: string
}

export interface Image {
  /** Equal for equal content. */
  readonly key: string
  readonly spec: SandboxSpec
}

export interface Layer extends HostSources {
  /**
   * Spreads the files over several layers. `inputs` has the globs of all but the last, and a file goes into the first
   * that matches it. One outside the workspace goes into the very first.
   */
  readonly part?: { inputs: readonly (readonly string[])[]; index: number }
  readonly work?: {
    /** Plain data that says what `run` does. It is part of the key. */
    readonly identity: unknown
    /** False keeps this image, and those derived from it, out of the cache, which forks can read. */
    readonly shareable: boolean
    /** Called while the user's image is pulled or built, if `run` is likely to follow. */
    fetchAhead?(spec: DockerSpec): void
    /** Called only when the image must be made. It starts a sandbox with `start`, and leaves it running. */
    run(start: (network: NetworkOptions) => Promise<Sandbox>): Promise<void>
  }
}

/** How a sandbox connects to the gateway. */
export interface NetworkOptions {
  /** 'allow-all': it keeps its own network and real DNS. */
  readonly ownNetwork: boolean
  /** PEM certificates to trust, beside the public roots and the runner's NODE_EXTRA_CA_CERTS. They are made meanwhile. */
  readonly authority?: Promise<string>
  /** Globs of further bundles that get `authority`. */
  readonly trust: readonly string[]
  /** Ports to capture by name, beside 80 and 443. */
  readonly ports: readonly number[]
  /** Names to capture even with `ownNetwork`: canonical names and `*.` patterns of brokered and routed hosts. */
  readonly names: readonly string[]
  /** Some secret is for the checks alone, so they must be told apart from the agent and shielded from it. */
  readonly guardChecks: boolean
  /** The socket allows half-closing. Destroying it before it has ended resets the client. */
  onConnection(socket: Duplex, origin: { party: Party; target?: { host: string; port: number } }): void
}

/** For a sandbox that has no use for the gateway. */
export const NO_NETWORK: NetworkOptions = {
  ownNetwork: false,
  trust: [],
  ports: [],
  names: [],
  guardChecks: false,
  onConnection: (socket) => void socket.destroy(),
}

export interface Sandbox {
  readonly workspace: string
  readonly home: string
  /** The image's ENTRYPOINT, if it is to be started. */
  readonly entrypoint?: readonly string[]
  /** Runs a command in a shell in the workspace, and resolves when that shell ends. */
  exec(command: string, options: ExecOptions): Promise<ExecResult>
  /**
   * Regular files only, with the agent's rights. Paths read as a FileSpec's `dest` does.
   * A missing or refused file rejects with a plain Error, since it may be the agent's doing.
   */
  readFile(path: string): Promise<Buffer>
  writeFile(path: string, data: Uint8Array): Promise<void>
  /**
   * A file or a folder from the host. Folders merge at every depth, and files are replaced. It stays out of `changes`,
   * which go on showing what it replaced. Returns the digest of what was copied.
   */
  copyIn(hostPath: string, dest: string): Promise<string>
  /** Makes these changes, as the agent would. Their paths read as a FileSpec's `dest` does. */
  apply(files: readonly FileChange[]): Promise<void>
  /** A regular file, whose path comes back empty, or those in a folder. */
  collect(path: string, options: CollectOptions): Promise<Collected>
  /** Takes the sources of regular expressions, and gives the positions of those that match no path in the workspace. */
  unmatched(patterns: readonly string[]): Promise<number[]>
  /** For a layer's work: extracts a tar stream at the root, with its own owners and modes. Not in a fake sandbox. */
  unpack(archive: Readable): Promise<void>
  /** Takes what setup steps did as part of the starting state. Without it, that state is the image's. */
  markBaseline(): Promise<void>
  changes(): Promise<Changes>
  /** What happens between these two calls is the agent's doing. */
  beginTurn(options: TurnOptions): Promise<void>
  endTurn(): Promise<TurnEffects>
  /** Gives the user's terminal to an interactive shell, as a check, and returns its exit code. */
  shell(env: Record<string, string>): Promise<number>
  /** Also answers when the sandbox has died. */
  observe(): Promise<Observations>
  /** Ends every process and connection at once. The removal may go on until `SandboxBackend.close`. */
  stop(): Promise<void>
}

/** A command's user is missing where the agent, as root, may have removed it or failed to add it. */
export class MissingUser extends Error {
  constructor(
    message: string,
    /** Those that the sandbox began with. */
    readonly users: readonly string[],
  ) {
    super(message)
  }
}

export interface ExecOptions {
  readonly party: Party
  /** Over the image's variables, and those for the proxy and the trust store. */
  readonly env: Record<string, string>
  /** All of its input, or a stream that goes on while it runs. */
  readonly stdin?: string | Readable
  /** Gets the output as it comes, which waits for the promise. The result's `stdout` is then empty. */
  onOutput?(stream: 'stdout' | 'stderr', chunk: Buffer): Promise<void> | void
  /** A name or a uid from the image's /etc/passwd. A fake sandbox has only one user, and ignores it. */
  readonly user?: string
  /** Reads as a FileSpec's `dest` does. */
  readonly cwd?: string
  /** Resolves as soon as the command has started. */
  readonly background?: boolean
  /** Kills the command and all that it started. The result then has `timedOut` and exit code 124. */
  readonly timeoutMs?: number
  /** Ends the command as `timeoutMs` does. The result has its output so far. */
  readonly signal?: AbortSignal
  /**
   * Says whether the program has nothing to do but wait for the jobs that it started. If it has not, and they are all
   * servers, it is killed alone, and the result has exit code 0. A fake sandbox ignores this.
   */
  isIdle?(): boolean
}

export interface ExecResult {
  readonly exitCode: number
  readonly stdout: string
  readonly stderr: string
  readonly timedOut: boolean
  /** It was given `stdin`, and failed without reading any of it. */
  readonly ignoredInput?: boolean
  /** The streams that were past the limit, and lack their middle. */
  readonly cut?: ('stdout' | 'stderr')[]
}

export interface Changes {
  readonly files: FileChange[]
  /** Changed paths that are past the limits on size or count. */
  readonly omitted: string[]
  /** Some of those were there at the start. */
  readonly lacksExisting?: boolean
}

export interface TurnOptions {
  /** The sources of regular expressions for the paths outside the diff that are the agent's to change. */
  readonly mayChange: readonly string[]
  /** The checks' PATH, where the environment sets one. */
  readonly searchPath?: string
}

export interface TurnEffects {
  readonly changes: Changes
  /** Where the turn changed something outside the diff, other than a cache. */
  readonly unrecorded: string[]
  readonly leftRunning: boolean
  readonly hasAlteredTool: boolean
}

/** A file, or a folder with a final slash, that the agent changed outside the diff. */
export interface OutsideChange {
  path: string
  added: number
  changed: number
  removed: number
  note?: string
}

export interface CollectOptions {
  /** The most in all. */
  readonly bytes: number
  readonly files: number
  /** The sources of regular expressions for paths inside a folder. */
  readonly exclude: readonly string[]
}

export interface Collected {
  readonly files: FileChange[]
  /** How many did not fit, or could not be read. */
  leftOut: number
}

export interface FileChange {
  /** Relative to the workspace. */
  readonly path: string
  readonly before?: FileState
  readonly after?: FileState
}

export interface FileState {
  readonly mode: 'file' | 'executable' | 'link'
  /** A link's target, for a link. */
  readonly data: Buffer
}

export interface Observations {
  /** Direct connections that failed with "Network is unreachable". */
  readonly unreachable: number
  /** Names that were looked up, up to a limit. */
  readonly lookedUp: string[]
  readonly outOfMemory: boolean
  readonly outOfDisk?: boolean
  /** A process that ran as root, beside the agent or after it, ended the supervisor. */
  readonly endedFromInside?: boolean
  /** A file from `copyIn` that changed while a process of the agent's could reach it. */
  readonly alteredCopy?: string
  /** An installed tool that the agent changed, and that a check could then have run. */
  readonly alteredTool?: string
  readonly outside?: OutsideChange[]
  /** The agent could have altered a copy or a tool, and the sandbox gave no answer at the end. */
  readonly uncheckedCopies?: boolean
  /** Such as a `trust` glob that matched nothing. */
  readonly remarks: string[]
}
