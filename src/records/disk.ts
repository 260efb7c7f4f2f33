import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { Failure, InfrastructureError, messageOf } from '../failure/failure.js'
import { slicesOf } from './long-text.js'

let drafts = 0

export function writeFailure(path: string, thrown: unknown): InfrastructureError {
  const full = ['ENOSPC', 'EDQUOT'].includes((thrown as NodeJS.ErrnoException).code ?? '')
  return new InfrastructureError(
    full
      ? `Cannot write ${path}: the disk is full. Free some space, then finish the run with --resume.`
      : `Cannot write ${path}: ${messageOf(thrown)}`,
  )
}

/** Has `fill` make a file or a folder under another name, then renames it: a reader sees all of it or none. */
export async function replace(path: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const draft = join(dirname(path), `.${basename(path)}.${process.pid}-${drafts++}.draft`)
  try {
    await fill(draft)
    await rename(draft, path)
  } catch (thrown) {
    await rm(draft, { recursive: true, force: true }).catch(() => {})
    throw thrown instanceof Failure ? thrown : writeFailure(path, thrown)
  }
}

/** In pieces, where the whole could be too much to hold. */
export type Content = string | AsyncIterable<string>

export function replaceFile(path: string, text: Content): Promise<void> {
  return replace(path, (draft) => writeFile(draft, text))
}

export function placeFolder(path: string, files: Record<string, string | Buffer>): Promise<void> {
  return replace(path, async (draft) => {
    for (const folder of new Set(Object.keys(files).map(dirname))) await mkdir(join(draft, folder), { recursive: true })
    for (const [name, content] of Object.entries(files))
      await writeFile(join(draft, name), typeof content === 'string' ? slicesOf(content) : content)
  })
}

export function isDraft(name: string): boolean {
  return /^\..*\.draft$/.test(name)
}
