import { once } from 'node:events'
import { Readable } from 'node:stream'
import { type Header, pack } from 'tar-stream'
import { chunksOf, type HostEntry } from '../host-files/entries.js'
import { ROOT } from '../layout.js'

const TYPES: Record<HostEntry['kind'], Pick<Header, 'type' | 'mode'>> = {
  folder: { type: 'directory', mode: 0o755 },
  link: { type: 'symlink', mode: 0o777 },
  file: { type: 'file', mode: 0o644 },
  executable: { type: 'file', mode: 0o755 },
}

/** A tar stream in which everything belongs to root. */
export function archiveOf(entries: readonly HostEntry[]): Readable {
  const archive = pack()
  const mtime = new Date()
  const fill = async (): Promise<void> => {
    for (const entry of entries) {
      const { path, kind, size, data } = entry
      const header = { ...TYPES[kind], ...ROOT, name: path.replace(/^\//, ''), size, mtime }
      const sink = archive.entry(kind === 'link' ? { ...header, linkname: `${data}` } : header).on('error', () => {})
      for await (const chunk of chunksOf(entry)) if (!sink.write(chunk)) await once(sink, 'drain')
      sink.end(undefined)
      // tar-stream would otherwise hold every small file until the reader is ready, and then send them all at once.
      await once(sink, 'close')
    }
    archive.finalize()
  }
  fill().catch((error) => archive.destroy(error))
  // tar-stream's streams are not Node's own.
  return Readable.from(archive, { objectMode: false })
}
