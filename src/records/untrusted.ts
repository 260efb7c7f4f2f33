import { lstat, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type * as z from 'zod'
import { messageOf, UsageError } from '../failure/failure.js'

/** Just under the longest string that Node can hold. */
const MAX_BYTES = 500 * 1024 * 1024

export function damaged(place: string, cause: string): UsageError {
  return new UsageError(`${place} is damaged: ${cause}. Fetch that run's records again, or use another run.`)
}

/**
 * A regular file in a run's folder, or undefined when there is none. Records can come from someone else's
 * artifact, where a link could pull one of this machine's files into a merge, and a FIFO would hang the read.
 */
export async function locate(dir: string, ...names: string[]): Promise<{ path: string; size: number } | undefined> {
  let path = dir
  let size = 0
  for (const [index, name] of names.entries()) {
    path = join(path, name)
    const stats = await lstat(path).catch((thrown: NodeJS.ErrnoException) => {
      if (thrown.code !== 'ENOENT' && thrown.code !== 'ENOTDIR') throw unreadable(path, thrown)
    })
    if (!stats) return undefined
    const last = index === names.length - 1
    if (last ? !stats.isFile() : !stats.isDirectory())
      throw damaged(path, `it is not a plain ${last ? 'file' : 'folder'}`)
    size = stats.size
  }
  return { path, size }
}

export async function readText(dir: string, ...names: string[]): Promise<string | undefined> {
  const file = await locate(dir, ...names)
  if (!file) return undefined
  if (file.size > MAX_BYTES) throw new UsageError(`${file.path} is over 500 MiB, which is more than can be read.`)
  return readFile(file.path, 'utf8').catch((thrown: unknown) => {
    throw unreadable(file.path, thrown)
  })
}

export async function readRecord<T>(schema: z.ZodType<T>, dir: string, ...names: string[]): Promise<T | undefined> {
  const text = await readText(dir, ...names)
  const place = join(dir, ...names)
  return text === undefined ? undefined : conform(schema, parseJson(text, place), place)
}

export function parseJson(text: string, place: string): unknown {
  try {
    return JSON.parse(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text)
  } catch {
    // The parser's own message would quote the file.
    throw damaged(place, 'it is not valid JSON')
  }
}

export function conform<T>(schema: z.ZodType<T>, value: unknown, place: string): T {
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  throw damaged(place, firstIssue(parsed.error))
}

export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return `${issue?.path.join('.').slice(0, 200) || 'its top level'} is wrong (${issue?.message})`
}

export function unreadable(path: string, thrown: unknown): UsageError {
  return new UsageError(`Cannot read ${path}: ${messageOf(thrown)}`)
}
