import type { ChildProcess } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { setPriority } from 'node:os'
import { killTree } from '../command/process-tree.js'
import type { Identity } from '../layout.js'
import { orUndefined } from '../workspace/regular-file.js'
import { actAs } from './identity.js'
import { otherProcesses, readProc, statusOf } from './proc.js'

const MARKS = Array.from({ length: 400 }, (_, index) => 601 + index)
/** Relative to the supervisor, which must get its turn among thousands of busy processes. */
const NICENESS = 10

const markOf = (pid: number | 'self'): number => Number(readProc(`${pid}/oom_score_adj`))
const markSelf = (mark: number): void => orUndefined(() => writeFileSync('/proc/self/oom_score_adj', String(mark)))

/**
 * Each command starts with a high oom_score_adj of its own. Out of memory, the kernel then kills commands before the
 * supervisor. And since all descendants inherit it, it still marks one that has left its session and its parent.
 */
export class Tracking {
  readonly #own = markOf('self')
  #free = [...MARKS]

  track(identity: Identity, start: () => ChildProcess): () => void {
    const mark = this.#takeMark()
    let pid: number | undefined
    try {
      markSelf(mark)
      pid = start().pid
    } finally {
      markSelf(this.#own)
    }
    if (pid === undefined) return () => {}
    const leader = pid
    orUndefined(() => actAs(identity, () => setPriority(leader, NICENESS)))
    return () =>
      killTree(leader, () =>
        otherProcesses().flatMap((other) => {
          const status = statusOf(other)
          if (!status) return []
          return { pid: other, parent: status.parent, belongs: status.session === leader || markOf(other) === mark }
        }),
      )
  }

  #takeMark(): number {
    if (this.#free.length === 0) {
      const inUse = new Set(otherProcesses().map(markOf))
      this.#free = MARKS.filter((mark) => !inUse.has(mark))
    }
    return this.#free.pop() ?? 600
  }
}
