import { chmodSync, lstatSync, mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { messageOf } from '../../failure/failure.js'
import { LIMITS } from '../limits.js'
import { type Places, resolvePath } from './paths.js'
import { orUndefined, readRegularFile, writeRegularFile } from './regular-file.js'
import { walk } from './walk.js'

/** With whose rights, and where, a sandbox's files are touched. */
export interface Rights {
  act<T>(work: () => T): T
  permits(realPath: string): boolean
}

/** One step of a `copyIn`. A long file comes as a 'file' and then 'more'. `data` is base64, or a link's target. */
export interface Piece {
  readonly path: string
  readonly kind: 'folder' | 'link' | 'file' | 'executable' | 'more'
  readonly data: string
  /** Whatever is at the path goes first. */
  readonly replace: boolean
}

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EACCES: "the sandbox's user may not",
  ELOOP: 'it is a link that leads nowhere',
  ENXIO: 'it is not a regular file',
  EISDIR: 'it is not a regular file',
}

/** Reads and writes in a tree that a hostile agent has had its hands on. */
export class Files {
  /** Real paths that `place` has replaced. */
  readonly copiedIn = new Set<string>()
  readonly #places: Places
  readonly #rights: Rights

  constructor(places: Places, rights: Rights) {
    this.#places = places
    this.#rights = rights
  }

  read(path: string): Buffer {
    return this.#at('read', path, realPathOf, (real) => readRegularFile(real, LIMITS.fileBytes))
  }

  write(path: string, data: Uint8Array): void {
    this.#at('write', path, realPathOf, (real) => {
      mkdirSync(dirname(real), { recursive: true })
      writeRegularFile(real, data)
    })
  }

  place(pieces: readonly Piece[]): void {
    // A link at the path itself is replaced, not followed.
    const locate = (path: string): string => join(realPathOf(dirname(path)), basename(path))
    for (const { path, kind, data, replace } of pieces) {
      this.#at('copy to', path, locate, (real) => {
        if (replace) {
          removeTree(real)
          mkdirSync(dirname(real), { recursive: true })
          this.copiedIn.add(real)
        }
        const mode = kind === 'executable' ? 0o755 : 0o644
        if (kind === 'folder') mkdirSync(real)
        else if (kind === 'link') symlinkSync(data, real)
        else writeRegularFile(real, Buffer.from(data, 'base64'), { append: kind === 'more', mode })
      })
    }
  }

  #at<T>(verb: string, path: string, locate: (path: string) => string, work: (real: string) => T): T {
    try {
      return this.#rights.act(() => {
        const real = locate(resolvePath(this.#places, path))
        if (!this.#rights.permits(real)) throw new Error("it leads outside the sandbox's own files")
        return work(real)
      })
    } catch (error) {
      const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error)
      throw new Error(`Cannot ${verb} ${path} in the sandbox: ${reason}.`)
    }
  }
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
