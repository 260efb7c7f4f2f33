import { createReadStream } from 'node:fs'
import { posix } from 'node:path'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { extract, pack } from 'tar-stream'

/** Programs of several hundred megabytes pass through here. */
const CHUNK_BYTES = 1024 * 1024

/**
 * A .tar.gz as a tar stream for a sandbox's root, with `folder` in place of its top folder. Root owns all of it,
 * all may read it, and no setuid bit is left.
 */
export function relocated(tarball: string, folder: string, unused?: RegExp): Readable {
  const [entries, archive] = [extract(), pack()]
  const copy = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type, size, mode = 0, linkname } = entry.header
      const [top, ...inner] = posix.normalize(name).split('/')
      if (top === '..') throw new Error(`its archive has the path '${name}', which leads out of it.`)
      const header = { name: posix.join('.', folder, ...inner), type, size, mode: mode & 0o111 ? 0o755 : 0o644 }
      if (type === 'file' && !unused?.test(name)) await pipeline(entry, archive.entry(header))
      else if (type === 'symlink') archive.entry({ ...header, linkname })
      entry.resume()
    }
  }
  const source = createReadStream(tarball, { highWaterMark: CHUNK_BYTES })
  Promise.all([pipeline(source, createGunzip({ chunkSize: CHUNK_BYTES }), entries), copy()]).then(
    () => archive.finalize(),
    (error) => archive.destroy(error),
  )
  // tar-stream's streams are not Node's own.
  return Readable.from(archive, { objectMode: false })
}
