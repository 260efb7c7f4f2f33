import { closeSync, fstatSync, lstatSync, openSync, readlinkSync, readSync, type Stats, statSync } from 'node:fs'
import { InfrastructureError } from '../../failure/failure.js'
import { type Found, walk } from '../workspace/walk.js'
import { isNeverCopied } from './left-out.js'

/** One file, folder or link on its way from the host into a sandbox. */
export interface Item {
  /** Where it goes. */
  readonly path: string
  readonly kind: 'folder' | 'link' | 'file' | 'executable'
  readonly size: number
  /** A link's target, or the content of a file that has no `source`. */
  readonly text?: string
  readonly source?: { path: string; mtimeMs: number }
}

const CHUNK_BYTES = 1024 * 1024

export function textItem(path: string, text: string): Item {
  return { path, kind: text.startsWith('#!') ? 'executable' : 'file', size: Buffer.byteLength(text), text }
}

/** A file, or a folder and then what it holds. Only `from` itself is followed if it is a link. */
export function copyOf(from: string, to: string, skip?: (found: Found) => boolean): Item[] {
  const top = itemAt(from, to, statSync(from))
  if (top.kind !== 'folder') return [top]
  const found = [...walk(from, { skip: (each) => isNeverCopied(from, each) || skip?.(each) === true })]
  const paths = found.map(({ path }) => path).sort()
  return [top, ...paths.map((path) => itemAt(`${from}/${path}`, `${to}/${path}`, lstatSync(`${from}/${path}`)))]
}

function itemAt(source: string, path: string, stats: Stats): Item {
  if (stats.isDirectory()) return { path, kind: 'folder', size: 0 }
  if (stats.isSymbolicLink()) return { path, kind: 'link', size: 0, text: readlinkSync(source) }
  const kind = stats.mode & 0o100 ? 'executable' : 'file'
  return { path, kind, size: stats.size, source: { path: source, mtimeMs: stats.mtimeMs } }
}

/** A file's content. One that has changed since it was listed is refused, or an image would get the wrong key. */
export function* chunksOf({ size, text = '', source }: Item): Generator<Buffer> {
  if (size === 0) return
  if (!source) return yield Buffer.from(text)
  const descriptor = openSync(source.path, 'r')
  try {
    for (let at = 0; at < size; at += CHUNK_BYTES) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - at))
      if (readSync(descriptor, chunk) < chunk.length || fstatSync(descriptor).mtimeMs !== source.mtimeMs) {
        throw new InfrastructureError(`${source.path} changed while it was being copied. Run again once it is at rest.`)
      }
      yield chunk
    }
  } finally {
    closeSync(descriptor)
  }
}
