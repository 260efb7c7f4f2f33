import { lstatSync, mkdirSync, rmdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { ancestorsOf, isWithin } from '../workspace/paths.js'
import { orUndefined, readRegularFile, writeRegularFile } from '../workspace/regular-file.js'

const BEGIN = '\n# reeval: begin\n'
const END = '# reeval: end\n'
const MAX_BYTES = 16 * 1024 * 1024

/** Content without the block that `append` adds. */
export function withoutAdditions(data: Buffer): Buffer {
  const begin = data.indexOf(BEGIN)
  const end = begin < 0 ? -1 : data.indexOf(END, begin)
  return end < 0 ? data : Buffer.concat([data.subarray(0, begin), data.subarray(end + END.length)])
}

/** For files that the agent can write, and so could mark its own lines as ours: takes out exactly this block. */
export function removerOf(text: string): (data: Buffer) => Buffer {
  const block = Buffer.from(BEGIN + text + END)
  return (data) => {
    const at = data.indexOf(block)
    return at < 0 ? data : Buffer.concat([data.subarray(0, at), data.subarray(at + block.length)])
  }
}

export function readIfThere(path: string): Buffer | undefined {
  return orUndefined(() => readRegularFile(path, MAX_BYTES))
}

/**
 * Edits to an image's own files, which are undone before the container becomes another image.
 * Mounts would need no undoing, but a package manager fails on a file that it cannot replace. Paths are real ones.
 */
export class TemporaryEdits {
  readonly #undo: (() => void)[] = []

  /** Does nothing if the file still has the block. */
  append(path: string, text: string): void {
    if (readIfThere(path)?.includes(BEGIN) !== false) return
    writeRegularFile(path, BEGIN + text + END, { append: true })
    this.#undo.push(() => writeRegularFile(path, withoutAdditions(readRegularFile(path, MAX_BYTES))))
  }

  put(path: string, data: Buffer | string): void {
    const before = readIfThere(path)
    if (before?.equals(Buffer.from(data))) return
    const firstMade = mkdirSync(dirname(path), { recursive: true })
    writeRegularFile(path, data)
    const { ino, mtimeMs } = lstatSync(path)
    this.#undo.push(() => {
      const now = lstatSync(path)
      // A step has since installed a file of its own there.
      if (now.ino !== ino || (now.mtimeMs !== mtimeMs && !readIfThere(path)?.equals(Buffer.from(data)))) return
      if (before) return writeRegularFile(path, before)
      rmSync(path)
      for (const folder of ancestorsOf(path)) if (firstMade && isWithin(firstMade, folder)) rmdirSync(folder)
    })
  }

  undo(): void {
    // A file may be gone, or a folder may since have been filled.
    for (const step of this.#undo.splice(0).reverse()) orUndefined(step)
  }
}
