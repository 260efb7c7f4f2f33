export interface ProcessEntry {
  readonly pid: number
  readonly parent: number
  /** Known to be the command's, whoever its parent now is. */
  readonly belongs: boolean
}

const MAX_ROUNDS = 50

export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}

/** Kills a process group, what `list` says belongs with it, and their descendants. */
export function killTree(group: number, list: () => ProcessEntry[]): void {
  // All are stopped before any is killed. Or a fork bomb would refill each place as it came free.
  signal(-group, 'SIGSTOP')
  const stopped = new Set<number>()
  for (let round = 0, before = -1; round < MAX_ROUNDS && stopped.size > before; round++) {
    before = stopped.size
    for (const { pid, parent, belongs } of list()) {
      if (stopped.has(pid) || !(belongs || stopped.has(parent))) continue
      signal(pid, 'SIGSTOP')
      stopped.add(pid)
    }
  }
  signal(-group, 'SIGKILL')
  for (const pid of stopped) signal(pid, 'SIGKILL')
}
