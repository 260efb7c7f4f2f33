import { createHash } from 'node:crypto'
import { readlinkSync } from 'node:fs'
import { hostname } from 'node:os'
import { orUndefined } from '../workspace/regular-file.js'

// Jobs in different containers may share an engine or a /tmp, and a pid means something only in its own namespace.
const MACHINE = createHash('sha256')
  .update(`${hostname()} ${orUndefined(() => readlinkSync('/proc/self/ns/pid'))}`)
  .digest('hex')
  .slice(0, 8)

/** This process, as it is written on what it makes. */
export const OWNER = `${MACHINE}-${process.pid}`

/** False also where that cannot be told from here. */
export function isKnownDead(owner: string): boolean {
  const [machine, pid] = owner.split('-')
  if (machine !== MACHINE) return false
  try {
    return !process.kill(Number(pid), 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}
