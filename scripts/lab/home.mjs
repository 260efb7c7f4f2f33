import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { findCommand } from './commands.mjs'

export const isRoot = process.getuid?.() === 0

/** The lab's state and caches. They lie outside the checkout, so that every clone on a machine shares them. */
export const LAB_HOME = resolve(
  process.env.REEVAL_LAB_HOME ??
    join(isRoot ? '/var/cache' : (process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache')), 'reeval-lab'),
)

export function labFolder(name) {
  const folder = join(LAB_HOME, name)
  mkdirSync(folder, { recursive: true })
  return folder
}

/** A short name for a cached thing, from all that went into it. */
export function contentKey(...ingredients) {
  return createHash('sha256').update(JSON.stringify(ingredients)).digest('hex').slice(0, 12)
}

/** Does the work while no other user of this lab holds the lock of that name. */
export async function withLock(name, work) {
  // macOS has no flock, and no private engine to share either.
  if (!findCommand('flock')) return work()
  // The holder ends when its input closes, so a crash here leaves no stale lock.
  const holder = spawn('flock', [join(labFolder('locks'), name), 'sh', '-c', 'echo held; exec cat'])
  await new Promise((resolve, reject) => {
    holder.stdout.once('data', resolve)
    holder.once('exit', () => reject(new Error(`Could not take the lock '${name}' in ${LAB_HOME}.`)))
  })
  try {
    return await work()
  } finally {
    holder.stdin.destroy()
  }
}
