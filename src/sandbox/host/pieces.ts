import type { LayerReader } from '../layer/contents.js'
import { chunksOf, copyOf, type Item } from '../layer/items.js'
import type { Piece } from '../workspace/files.js'
import { type Places, resolvePath } from '../workspace/paths.js'

const BATCH_BYTES = 4 * 1024 * 1024
const PIECE_OVERHEAD = 200

/** A `copyIn`, in batches that each fit a message. */
export function* batchesOf(hostPath: string, dest: string, places: Places, layers: LayerReader): Generator<Piece[]> {
  const root = resolvePath(places, dest)
  const items = copyOf(hostPath, root)
  layers.admit(items)
  const keepsRoot = root === places.workspace || root === places.home
  if (keepsRoot && items[0]?.kind !== 'folder') throw new Error(`Cannot copy a file to '${dest}'. Add the file's name.`)

  let batch: Piece[] = []
  let bytes = 0
  for (const item of keepsRoot ? items.slice(1) : items) {
    const isTop = keepsRoot ? !item.path.includes('/', root.length + 1) : item.path === root
    for (const piece of piecesOf(item, isTop)) {
      batch.push(piece)
      bytes += piece.data.length + PIECE_OVERHEAD
      if (bytes < BATCH_BYTES) continue
      yield batch
      batch = []
      bytes = 0
    }
  }
  yield batch
}

export function* piecesOf(item: Item, replace: boolean): Generator<Piece> {
  const { path, kind, text = '' } = item
  if (kind === 'folder' || kind === 'link' || item.size === 0) return yield { path, kind, data: text, replace }
  let first = true
  for (const chunk of chunksOf(item)) {
    yield { path, kind: first ? kind : 'more', data: chunk.toString('base64'), replace: replace && first }
    first = false
  }
}
