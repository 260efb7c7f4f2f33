// An attempt asks for its changes after each turn, for checks and at its end. Those that the host has do not travel again.

import { createHash } from 'node:crypto'
import type { Changes, FileChange } from '../sandbox.js'
import { requireWithinLimit, sizeOf } from './changes.js'

/** The changes that the host was last sent, by id. */
export type KnownChanges = ReadonlyMap<string, FileChange>

/** `ids` names all the changes, in order. `files` has only those that the host lacks. */
export interface NewChanges extends Changes {
  readonly ids: string[]
}

export function withoutKnown(changes: Changes, knownIds: readonly string[]): NewChanges {
  const [ids, known] = [changes.files.map(idOf), new Set(knownIds)]
  return { ...changes, ids, files: changes.files.filter((_, at) => !known.has(ids[at] as string)) }
}

/** Returns all the changes, by id. */
export function withKnown({ ids, files }: NewChanges, known: KnownChanges): KnownChanges {
  const all = new Map<string, FileChange>()
  let [next, bytes] = [0, 0]
  for (const id of ids) {
    const file = known.get(id) ?? files[next++]
    if (!file) throw new Error('The sandbox named a change that it did not send.')
    all.set(id, file)
    bytes += sizeOf(file)
  }
  requireWithinLimit(bytes)
  return all
}

function idOf({ path, before, after }: FileChange): string {
  const hash = createHash('sha256').update(JSON.stringify([path, before?.mode, before?.data.length, after?.mode]))
  for (const state of [before, after]) if (state) hash.update(state.data)
  return hash.digest('base64url')
}
