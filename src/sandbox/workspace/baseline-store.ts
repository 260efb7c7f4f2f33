import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, readSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { FileState } from '../sandbox.js'
import { orUndefined } from './regular-file.js'

/** A file's mode, its size, and the pack and offset of its content. One that was too large or unreadable has none. */
export type Recorded = [mode: FileState['mode'], size: number, pack?: number, offset?: number]

export interface Index {
  readonly files: Map<string, Recorded>
  /** The text of each .gitignore, by its folder. */
  readonly rules: Map<string, string>
}

export const INDEX_FILE = 'index.json'

/**
 * A copy of a workspace's starting state, in a folder that the agent cannot enter. It is part of the image, so an
 * attempt pays nothing for it. Packs are never rewritten, so a derived image holds only what its layer changed.
 */
export class BaselineStore {
  readonly index: Index
  readonly #folder: string
  readonly #packs: number[]
  #written = 0

  /** Opens everything now, since the work that follows is done with the agent's rights. */
  constructor(folder: string, { writable }: { writable: boolean }) {
    this.#folder = folder
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const saved = JSON.parse(orUndefined(() => readFileSync(join(folder, INDEX_FILE), 'utf8')) ?? '{}')
    this.index = { files: new Map(saved.files), rules: new Map(saved.rules) }
    const count = readdirSync(folder).filter((name) => name.startsWith('pack-')).length
    this.#packs = Array.from({ length: count }, (_, pack) => openSync(join(folder, `pack-${pack}`), 'r'))
    if (writable) this.#packs.push(openSync(join(folder, `pack-${count}`), 'wx+', 0o600))
  }

  read([mode, size, pack, offset]: Recorded): FileState | undefined {
    const descriptor = this.#packs[pack ?? -1]
    if (descriptor === undefined) return undefined
    const data = Buffer.allocUnsafe(size)
    return { mode, data: data.subarray(0, readSync(descriptor, data, 0, size, offset ?? 0)) }
  }

  add({ mode, data }: FileState): Recorded {
    const pack = this.#packs.length - 1
    writeFileSync(this.#packs[pack] as number, data)
    this.#written += data.length
    return [mode, data.length, pack, this.#written - data.length]
  }

  save({ files, rules }: Index): void {
    const text = JSON.stringify({ files: [...files], rules: [...rules] })
    writeFileSync(join(this.#folder, INDEX_FILE), text, { mode: 0o600 })
  }

  close(): void {
    for (const descriptor of this.#packs) closeSync(descriptor)
  }
}
