import { chmodSync, lstatSync, mkdirSync, realpathSync, rmdirSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { messageOf } from '../../failure/failure.js'
import { LIMITS } from '../limits.js'
import type { Collected, CollectOptions, FileState } from '../sandbox.js'
import { ancestorsOf, isWithin, type Places, resolvePath } from './paths.js'
import { orUndefined, readRegularFile, writeRegularFile } from './regular-file.js'
import { type Found, walk } from './walk.js'

/** With whose rights, and where, a sandbox's files are touched. */
export interface Rights {
  act<T>(work: () => T): T
  permits(realPath: string): boolean
}

/** One step of a `copyIn`. A long file comes as a 'file' and then 'more'. `data` is base64, or a link's target. */
export interface FileWrite {
  readonly path: string
  /** A 'folder' keeps what it already holds. All else replaces what is at the path, and 'nothing' only removes it. */
  readonly kind: 'folder' | 'link' | 'file' | 'executable' | 'more' | 'nothing'
  readonly data: string
}

/** Is told of the eval's own use of files, with the agent's rights. Paths are real ones. */
export interface FileObserver {
  beforeWrite(real: string, isCopy: boolean): void
  /** Where the file that the agent left at this path now is. */
  locate(real: string): string
}

/** Of the files that one call collects. Their names travel in the same message. */
const MOST_NAME_CHARACTERS = 1024 * 1024

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EACCES: "the sandbox's user may not",
  ELOOP: 'it is a link that leads nowhere',
  ENXIO: 'it is not a regular file',
  EISDIR: 'it is not a regular file',
}

/** Reads and writes in a tree that a hostile agent has had its hands on. */
export class Files {
  observer: FileObserver | undefined
  readonly #places: Places
  readonly #rights: Rights

  constructor(places: Places, rights: Rights) {
    this.#places = places
    this.#rights = rights
  }

  read(path: string): Buffer {
    return this.#at('read', path, realPathOf, (real) => this.#read(real, LIMITS.fileBytes))
  }

  /** A regular file, or those in a folder, as far as they fit. */
  collect(path: string, { bytes, files: most, exclude }: CollectOptions): Collected {
    return this.#at('read', path, realPathOf, (real) => {
      const collected: Collected = { files: [], leftOut: 0 }
      const patterns = exclude.map((source) => new RegExp(source))
      const skip = (found: Found): boolean =>
        !this.#rights.permits(`${real}/${found.path}`) || patterns.some((pattern) => pattern.test(found.path))
      const onUnreadable = (): void => void collected.leftOut++
      const isFolder = lstatSync(this.observer?.locate(real) ?? real).isDirectory()
      let [room, names] = [bytes, 0]
      for (const { path: inside, kind } of isFolder
        ? walk(real, { skip, onUnreadable })
        : [{ path: '', kind: 'file' }]) {
        if (kind !== 'file') continue
        const file = inside ? `${real}/${inside}` : real
        const read = (): FileState => ({ data: this.#read(file, room), mode: modeAt(file) })
        const state = collected.files.length < most && names < MOST_NAME_CHARACTERS ? orUndefined(read) : undefined
        if (state) collected.files.push({ path: inside, after: state })
        else collected.leftOut += 1
        room -= state?.data.length ?? 0
        names += state ? JSON.stringify(inside).length : 0
      }
      return collected
    })
  }

  /** The positions of the patterns that match no path in the workspace. */
  unmatched(sources: readonly string[]): number[] {
    const left = new Map(sources.map((source, index) => [index, new RegExp(source)]))
    this.#rights.act(() => {
      for (const { path } of walk(this.#places.workspace, { onUnreadable() {} })) {
        for (const [index, pattern] of left) if (pattern.test(path.normalize())) left.delete(index)
        if (left.size === 0) break
      }
    })
    return [...left.keys()]
  }

  write(path: string, data: Uint8Array): void {
    this.#at('write', path, realPathOf, (real) => {
      mkdirSync(dirname(real), { recursive: true })
      this.observer?.beforeWrite(real, false)
      writeRegularFile(real, data)
    })
  }

  /** `isCopy`: they stay out of the diff. */
  place(writes: readonly FileWrite[], isCopy = true): void {
    // A link at the path itself is replaced, not followed.
    const locate = (path: string): string => join(realPathOf(dirname(path)), basename(path))
    // Once for all, since a change of rights interrupts every thread.
    this.#rights.act(() => {
      for (const write of writes)
        this.#within('copy to', write.path, locate, (real) => this.#place(real, write, isCopy))
    })
  }

  #place(real: string, { kind, data }: FileWrite, isCopy: boolean): void {
    if (kind === 'folder' && this.#isFolder(real)) return
    if (kind !== 'more') {
      this.observer?.beforeWrite(real, isCopy)
      const hasFolder = openFolder(dirname(real))
      if (lstatSync(real, { throwIfNoEntry: false })) removeTree(real)
      if (!hasFolder && kind !== 'nothing') mkdirSync(dirname(real), { recursive: true })
    }
    const writing = { append: kind === 'more', mode: kind === 'executable' ? 0o755 : 0o644 }
    if (kind === 'nothing') this.#removeEmptyFolders(real)
    else if (kind === 'folder') mkdirSync(real)
    else if (kind === 'link') symlinkSync(data, real)
    else writeRegularFile(real, Buffer.from(data, 'base64'), writing)
  }

  #read(real: string, maxBytes: number): Buffer {
    return readRegularFile(this.observer?.locate(real) ?? real, maxBytes)
  }

  /** A link of the system's, such as /lib, counts as its folder. One that the agent may have made does not. */
  #isFolder(real: string): boolean {
    const isAgents = [this.#places.workspace, this.#places.home, '/tmp'].some((folder) => isWithin(folder, real))
    return orUndefined(() => (isAgents ? lstatSync : statSync)(real).isDirectory()) === true
  }

  /** As git does, since a diff knows no folders. */
  #removeEmptyFolders(removed: string): void {
    const folders = ancestorsOf(removed).filter((folder) => folder.startsWith(`${this.#places.workspace}/`))
    orUndefined(() => {
      for (const folder of folders) rmdirSync(folder)
    })
  }

  #at<T>(verb: string, path: string, locate: (path: string) => string, work: (real: string) => T): T {
    return this.#rights.act(() => this.#within(verb, path, locate, work))
  }

  /** Call it with the agent's rights. */
  #within<T>(verb: string, path: string, locate: (path: string) => string, work: (real: string) => T): T {
    try {
      const real = locate(resolvePath(this.#places, path))
      if (!this.#rights.permits(real)) throw new Error("it leads outside the sandbox's own files")
      return work(real)
    } catch (error) {
      const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error)
      throw new Error(`Cannot ${verb} ${path} in the sandbox: ${reason}.`)
    }
  }
}

function modeAt(path: string): FileState['mode'] {
  return (orUndefined(() => lstatSync(path).mode) ?? 0) & 0o100 ? 'executable' : 'file'
}

/** A folder that the agent made read-only must not keep hidden tests out. False if no folder is there. */
function openFolder(path: string): boolean {
  const stats = orUndefined(() => lstatSync(path))
  if (!stats?.isDirectory()) return false
  if ((stats.mode & 0o700) !== 0o700) orUndefined(() => chmodSync(path, stats.mode | 0o700))
  return true
}

/** Resolves links as far as the path exists. */
export function realPathOf(path: string): string {
  const real = orUndefined(() => realpathSync.native(path))
  return real ?? (dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path)))
}

/** Also where folders were made read-only, as Go does to its module cache. */
export function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true })
  } catch (error) {
    if (!lstatSync(path).isDirectory()) throw error
    chmodSync(path, 0o700)
    for (const found of walk(path)) if (found.kind === 'folder') chmodSync(join(path, found.path), 0o700)
    rmSync(path, { recursive: true, force: true })
  }
}
