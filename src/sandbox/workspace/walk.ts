import { type Dirent, readdirSync } from 'node:fs'

export interface Found {
  /** Relative to the root of the walk. */
  readonly path: string
  readonly kind: 'file' | 'folder' | 'link'
}

export interface WalkOptions {
  skip?(found: Found): boolean
  /** Without it, a folder that cannot be listed throws. */
  onUnreadable?(path: string): void
}

/** Each folder comes before what it holds. Links are not followed; FIFOs, sockets and devices are passed over. */
export function* walk(root: string, { skip, onUnreadable }: WalkOptions = {}): Generator<Found> {
  const folders = ['']
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    let entries: Dirent[] = []
    try {
      entries = readdirSync(`${root}/${folder}`, { withFileTypes: true })
    } catch (error) {
      if (!onUnreadable) throw error
      onUnreadable(folder)
    }
    for (const entry of entries) {
      const kind = entry.isFile() ? 'file' : entry.isDirectory() ? 'folder' : entry.isSymbolicLink() && 'link'
      if (!kind) continue
      const found: Found = { path: folder ? `${folder}/${entry.name}` : entry.name, kind }
      if (skip?.(found)) continue
      yield found
      if (kind === 'folder') folders.push(found.path)
    }
  }
}
