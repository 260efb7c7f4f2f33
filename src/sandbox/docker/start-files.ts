import { type HostEntry, inMemory } from '../host-files/entries.js'
import { once } from '../host-files/host-files.js'
import { LIMITS } from '../limits.js'

/** A few files are written sooner than an image is made, and an edit to them then leaves nothing behind. */
export function areFew(files: readonly HostEntry[]): boolean {
  return files.length <= LIMITS.startFiles && bytesOf(files) <= LIMITS.startFileBytes
}

/** Holds the files that are written into each sandbox as it starts. */
export class StartFiles {
  readonly #byKey = new Map<string, Promise<HostEntry[] | undefined>>()
  #bytes = 0

  /** Undefined where they must go into an image. */
  of(key: string, files: readonly HostEntry[]): Promise<HostEntry[] | undefined> {
    return once(this.#byKey, key, async () => {
      const bytes = bytesOf(files)
      if (!areFew(files) || this.#bytes + bytes > LIMITS.startFileBytesInRun) return undefined
      this.#bytes += bytes
      const kept: HostEntry[] = []
      for (const file of files) kept.push(await inMemory(file))
      return kept
    })
  }
}

function bytesOf(files: readonly HostEntry[]): number {
  return files.reduce((sum, { size }) => sum + size, 0)
}
