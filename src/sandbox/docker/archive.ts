import { once } from 'node:events'
import { Readable } from 'node:stream'
import { type Header, pack } from 'tar-stream'
import { chunksOf, type Item } from '../layer/items.js'
import { AGENT, HOME, ROOT, WORKSPACE } from '../layout.js'
import { ancestorsOf } from '../workspace/paths.js'

const TYPES: Record<Item['kind'], Pick<Header, 'type' | 'mode'>> = {
  folder: { type: 'directory', mode: 0o755 },
  link: { type: 'symlink', mode: 0o777 },
  file: { type: 'file', mode: 0o644 },
  executable: { type: 'file', mode: 0o755 },
}

const isAgents = (path: string): boolean => path.startsWith(`${WORKSPACE}/`) || path.startsWith(`${HOME}/`)

/**
 * For a container's root. The agent's folders are all listed, or the engine would make them as root's. No other is,
 * since that would reset one such as /tmp, or replace a link such as /bin.
 */
export function* withFolders(items: readonly Item[]): Generator<Item> {
  const listed = new Set<string>()
  for (const item of items) {
    const folders = [...ancestorsOf(item.path).reverse(), ...(item.kind === 'folder' ? [item.path] : [])]
    for (const path of folders.filter((folder) => isAgents(folder) && !listed.has(folder))) {
      listed.add(path)
      yield { path, kind: 'folder', size: 0 }
    }
    if (item.kind !== 'folder') yield item
  }
}

export function archiveOf(items: Iterable<Item>): Readable {
  const archive = pack()
  const mtime = new Date()
  const fill = async (): Promise<void> => {
    for (const item of items) {
      const { path, kind, size, text } = item
      const header = { ...TYPES[kind], ...(isAgents(path) ? AGENT : ROOT), name: path.replace(/^\//, ''), size, mtime }
      const entry = archive.entry(kind === 'link' ? { ...header, linkname: text } : header).on('error', () => {})
      for (const chunk of chunksOf(item)) if (!entry.write(chunk)) await once(entry, 'drain')
      entry.end(undefined)
    }
    archive.finalize()
  }
  fill().catch((error) => archive.destroy(error))
  // tar-stream's streams are not Node's own.
  return Readable.from(archive, { objectMode: false })
}
