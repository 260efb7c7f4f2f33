import { lstatSync, readlinkSync, type Stats } from 'node:fs'
import { LIMITS } from '../limits.js'
import type { Changes, FileChange, FileState } from '../sandbox.js'
import { BaselineStore, type Index, type Recorded } from './baseline-store.js'
import type { Rights } from './files.js'
import { gitignored, readGitignore } from './gitignore.js'
import { ancestorsOf } from './paths.js'
import { orUndefined, readRegularFile } from './regular-file.js'
import { type Found, walk } from './walk.js'

export interface TrackerOptions {
  readonly workspace: string
  /** The baseline's folder. */
  readonly store: string
  readonly rights: Rights
  /** When the workspace was last known to equal the baseline. */
  readonly since: number
  /** Takes our own additions out of a file's content. */
  clean?(data: Buffer): Buffer
}

const NEVER_TRACKED = /(^|\/)(\.git|node_modules)$/
/** File times come from a clock that runs up to a tick behind. */
const CLOCK_SLACK_MS = 50

/** Finds what changed in a workspace, without git. It reads only files whose ctime, which nobody can set, has moved. */
export class Tracker {
  readonly #options: TrackerOptions
  /** Of files recorded here. A renamed folder brings other files to their paths, and leaves those ctimes alone. */
  readonly #inodes = new Map<string, number>()
  #since: number

  constructor(options: TrackerOptions) {
    this.#options = options
    this.#since = options.since
  }

  /** Takes the workspace as it now is for the baseline. */
  mark(): void {
    const { workspace, rights } = this.#options
    const began = Date.now()
    const next: Index = { files: new Map(), rules: new Map() }
    const ignored = gitignored((folder) => {
      const rules = readGitignore(workspace, folder)
      if (rules) next.rules.set(folder, rules)
      return rules
    })
    this.#withStore(true, (store) => {
      rights.act(() => {
        for (const [path, stats] of this.#scan(ignored, () => {})) {
          let recorded = store.index.files.get(path)
          if (!recorded || this.#mayDiffer(path, stats, recorded)) {
            const now = this.#read(path, stats)
            if (!now) recorded = [modeOf(stats), stats.size]
            else if (!recorded || !isSame(now, store.read(recorded))) recorded = store.add(now)
          }
          next.files.set(path, recorded)
          this.#inodes.set(path, stats.ino)
        }
      })
      store.save(next)
    })
    this.#since = began
  }

  /** `leftOut` has absolute paths. */
  changes(leftOut: ReadonlySet<string>): Changes {
    const prefix = `${this.#options.workspace}/`
    const hidden = new Set([...leftOut].flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : [])))
    return this.#withStore(false, (store) => this.#options.rights.act(() => this.#compare(store, hidden)))
  }

  #compare(store: BaselineStore, hidden: Set<string>): Changes {
    const { files: unseen, rules } = store.index
    const files: FileChange[] = []
    const omitted: string[] = []
    let bytes = 0
    const omit = (path: string): undefined => void (omitted.length < LIMITS.changedFiles && omitted.push(path || '.'))
    const report = (path: string, recorded: Recorded | undefined, stats: Stats | undefined): undefined => {
      const size = (recorded?.[1] ?? 0) + (stats?.size ?? 0)
      const fits = files.length < LIMITS.changedFiles && bytes + size <= LIMITS.changedBytes
      if (!fits && recorded?.[1] !== stats?.size) return omit(path)
      const [before, after] = [recorded && store.read(recorded), stats && this.#read(path, stats)]
      if (after && isSame(after, before)) return
      if (!fits || (recorded && !before) || (stats && !after)) return omit(path)
      bytes += (before?.data.length ?? 0) + (after?.data.length ?? 0)
      files.push({ path, before, after })
    }

    // The rules are the baseline's, so an agent cannot hide its work by adding to .gitignore.
    const ignored = gitignored((folder) => rules.get(folder))
    const skip = (found: Found): boolean => hidden.has(found.path) || (!unseen.has(found.path) && ignored(found))
    const onUnknown = (path: string): void => {
      hidden.add(path)
      omit(path)
    }
    for (const [path, stats] of this.#scan(skip, onUnknown)) {
      const recorded = unseen.get(path)
      unseen.delete(path)
      if (!recorded || this.#mayDiffer(path, stats, recorded)) report(path, recorded, stats)
    }
    for (const [path, recorded] of unseen) {
      if (![path, ...ancestorsOf(path)].some((place) => hidden.has(place))) report(path, recorded, undefined)
    }
    return { files: files.sort((a, b) => (a.path < b.path ? -1 : 1)), omitted: omitted.sort() }
  }

  *#scan(skip: (found: Found) => boolean, onUnknown: (path: string) => void): Generator<[string, Stats]> {
    const { workspace } = this.#options
    // The fake sandbox's workspace could have been swapped for a link to the user's files.
    if (orUndefined(() => lstatSync(workspace))?.isSymbolicLink()) return onUnknown('')
    let count = 0
    const options = { skip: (found: Found) => NEVER_TRACKED.test(found.path) || skip(found), onUnreadable: onUnknown }
    for (const { path, kind } of walk(workspace, options)) {
      if (++count > LIMITS.workspaceEntries) return onUnknown('')
      if (kind === 'folder') continue
      const stats = orUndefined(() => lstatSync(`${workspace}/${path}`))
      if (stats) yield [path, stats]
      else onUnknown(path)
    }
  }

  #mayDiffer(path: string, stats: Stats, [mode, size]: Recorded): boolean {
    if (stats.ctimeMs >= this.#since - CLOCK_SLACK_MS || stats.size !== size || modeOf(stats) !== mode) return true
    return (this.#inodes.get(path) ?? stats.ino) !== stats.ino
  }

  #read(path: string, stats: Stats): FileState | undefined {
    const { workspace, clean = (data) => data } = this.#options
    const mode = modeOf(stats)
    const full = `${workspace}/${path}`
    return orUndefined(() => ({
      mode,
      data: mode === 'link' ? readlinkSync(full, 'buffer') : clean(readRegularFile(full, LIMITS.changedFileBytes)),
    }))
  }

  #withStore<T>(writable: boolean, work: (store: BaselineStore) => T): T {
    const store = new BaselineStore(this.#options.store, { writable })
    try {
      return work(store)
    } finally {
      store.close()
    }
  }
}

function modeOf(stats: Stats): FileState['mode'] {
  return stats.isSymbolicLink() ? 'link' : stats.mode & 0o100 ? 'executable' : 'file'
}

function isSame(state: FileState, other: FileState | undefined): boolean {
  return state.mode === other?.mode && state.data.equals(other.data)
}
