import { lstatSync, readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { Pages } from '../channel/changes.js'
import type { Settings, SupervisorCalls } from '../channel/protocol.js'
import { BASELINE, ROOT, RUNTIME_FOLDER } from '../layout.js'
import type { Changes, Observations } from '../sandbox.js'
import { removerOf } from '../trust/temporary-edits.js'
import { fileClock } from '../workspace/file-clock.js'
import { Files, type Rights, realPathOf } from '../workspace/files.js'
import { resolvePath } from '../workspace/paths.js'
import { orUndefined } from '../workspace/regular-file.js'
import type { ChangeWatcher } from '../workspace/watcher.js'
import { type Account, giveFolder } from './account.js'
import { Copies } from './copies.js'
import { otherProcesses, readProc, statusOf } from './proc.js'

type Names =
  | 'readFile'
  | 'writeFile'
  | 'place'
  | 'collect'
  | 'unmatched'
  | 'markBaseline'
  | 'beginTurn'
  | 'endTurn'
  | 'changes'
  | 'page'

/** The image's baseline was true when this process began. */
const BEGAN = fileClock(RUNTIME_FOLDER)

/** The supervisor's work on files: reading and writing them, and following what the agent does to them. */
export class FileCalls {
  readonly calls: Pick<SupervisorCalls, Names>
  readonly #account: Account
  readonly #copies: Copies
  readonly #load: () => Promise<ChangeWatcher>
  #watcher: Promise<ChangeWatcher> | undefined
  #hasRun: boolean
  /** For an agent that is root: the processes that were there before its turn, and whether it has left any. */
  #earlier = new Set<number>()
  #hasLeftAny = false
  #revision = 0
  #writersUnderWay = 0

  constructor(settings: Settings, account: Account, rights: Rights, searchPath: () => string) {
    const files = new Files(account, rights)
    const pages = new Pages()
    const send = async (changes: Changes, known: string[]): ReturnType<SupervisorCalls['changes']> => {
      const { withoutKnown } = await import(/* webpackMode: "eager" */ '../channel/known-changes.js')
      return pages.sent(withoutKnown(changes, known))
    }
    this.#account = account
    this.#hasRun = settings.hasLayerFiles
    this.#copies = new Copies(files, () => this.#isAgentRunning())
    this.#load = async () => {
      const { ChangeWatcher } = await import(/* webpackMode: "eager" */ '../workspace/watcher.js')
      const watched = { places: account, rights, searchPath, roots: () => this.#writableFolders(searchPath()) }
      const clean = removerOf(settings.extra)
      const revision = (): number | undefined =>
        this.#writersUnderWay + otherProcesses().length > 0 ? undefined : this.#revision
      const options = { ...watched, store: BASELINE, since: BEGAN, ignores: settings.ignores, clean, revision }
      const watcher = new ChangeWatcher({ ...options, isAgentRunning: () => this.#isAgentRunning() }, this.#hasRun)
      files.observer = watcher
      return watcher
    }
    this.calls = {
      readFile: async (path) => files.read(path).toString('base64'),
      writeFile: async ({ path, data }) => {
        this.#hasRun = true
        this.#copies.release(resolvePath(account, path))
        using _changing = this.mayChangeFiles()
        files.write(path, Buffer.from(data, 'base64'))
      },
      place: async (pieces, isCopy) => {
        await this.watcher()
        if (pieces[0]) this.#makeTopFolder(pieces[0].kind === 'folder' ? pieces[0].path : dirname(pieces[0].path))
        using _changing = this.mayChangeFiles()
        if (isCopy) return await this.#copies.place(pieces)
        files.place(pieces, false)
        return { watched: false }
      },
      collect: async (path, options) => pages.sent(files.collect(path, options)),
      page: async (number) => pages.page(number),
      unmatched: async (patterns) => files.unmatched(patterns),
      markBaseline: async () => (await this.watcher()).mark(),
      beginTurn: async (options) => {
        this.#copies.release()
        ;(await this.watcher()).beginTurn(options)
        this.#earlier = new Set(otherProcesses())
      },
      endTurn: async (known) => {
        this.#hasLeftAny ||= otherProcesses().some((pid) => !this.#earlier.has(pid) && statusOf(pid))
        const effects = (await this.watcher()).endTurn()
        return { ...effects, changes: await send(effects.changes, known) }
      },
      changes: async (known) => send((await this.watcher()).changes(), known),
    }
  }

  /** It is loaded at its first use, which keeps a start short. */
  watcher(): Promise<ChangeWatcher> {
    this.#watcher ??= this.#load()
    return this.#watcher
  }

  /** Hold it for as long as a command or a copy is under way. */
  mayChangeFiles(): Disposable {
    this.#revision += 1
    this.#writersUnderWay += 1
    return { [Symbol.dispose]: () => void this.#writersUnderWay-- }
  }

  /** Call it before each command that is not the agent's. */
  async beforeCheck(): Promise<void> {
    this.#hasRun = true
    ;(await this.#watcher)?.beforeCheck()
  }

  async observe(): Promise<Pick<Observations, 'alteredCopy' | 'alteredTool' | 'outside'>> {
    this.#copies.release()
    return { alteredCopy: this.#copies.altered, ...(await this.#watcher)?.observe() }
  }

  /** Only root can change its group, and so pass for a check. */
  #isAgentRunning(): boolean {
    const { uid, gid } = this.#account.agent
    if (uid === ROOT.uid) return this.#hasLeftAny
    const ofAgent = new RegExp(`^Gid:\\s+${gid}\\s`, 'm')
    return otherProcesses().some((pid) => ofAgent.test(readProc(`${pid}/status`)) && statusOf(pid))
  }

  /** So that hidden tests can go to /tests, which the sandbox's user could not create. */
  #makeTopFolder(path: string): void {
    const top = /^\/[^/.][^/]*/.exec(path)?.[0]
    if (top && !orUndefined(() => lstatSync(top))) giveFolder(top, this.#account.agent)
  }

  /** Beside its own: those near the root, such as /tmp and /opt/venv, and those that hold the programs on the PATH. */
  #writableFolders(searchPath: string): string[] {
    const { workspace, home, agent } = this.#account
    if (agent.uid === ROOT.uid) return ['/']
    const inside = (folder: string): string[] =>
      (orUndefined(() => readdirSync(`${folder}/`, { withFileTypes: true })) ?? [])
        .filter((entry) => entry.isDirectory() && !/^(proc|sys|dev|\.reeval.*)$/.test(entry.name))
        .map(({ name }) => `${folder}/${name}`)
    const programs = searchPath
      .split(':')
      .filter((folder) => folder.startsWith('/'))
      .map(realPathOf)
    const top = inside('')
    const candidates = [
      ...top,
      ...top.flatMap(inside),
      ...programs.flatMap((bin) => [bin, dirname(bin), `${dirname(bin)}/lib`]),
    ]
    const isWritable = (folder: string): boolean => {
      const { uid, gid, mode = 0 } = orUndefined(() => lstatSync(folder)) ?? {}
      return uid === agent.uid || (mode & (gid === agent.gid ? 0o022 : 0o002)) !== 0
    }
    return [workspace, home, ...candidates.filter(isWritable)]
  }
}
