import { lstatSync, mkdtempSync, readdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { removeTree } from '../workspace/files.js'
import { orUndefined } from '../workspace/regular-file.js'
import { isKnownDead, OWNER } from './owner.js'

/** A Unix socket's path ends at 107 bytes, and our own part takes up to 75. */
const LONGEST_PARENT = 32

function parent(): string {
  return process.platform === 'linux' && Buffer.byteLength(tmpdir()) > LONGEST_PARENT ? '/tmp' : tmpdir()
}

/** A temporary folder that only this user can enter. */
export function makeRunFolder(runId: string): string {
  return mkdtempSync(join(parent(), `reeval-${OWNER}-${runId}-`))
}

export function sweepFolders(): void {
  for (const name of orUndefined(() => readdirSync(parent())) ?? []) {
    const [, owner] = /^reeval-([0-9a-f]{8}-\d+)-/.exec(name) ?? []
    if (!owner || !isKnownDead(owner)) continue
    const path = join(parent(), name)
    // Another run may be sweeping too.
    orUndefined(() => lstatSync(path).uid === process.getuid?.() && removeTree(path))
  }
}
