import { readFileSync } from 'node:fs'
import { orUndefined } from '../workspace/regular-file.js'
import { readProc } from './proc.js'

/** IPv6 is left out, since browsers and resolvers probe for a route there as a matter of course. */
export function countUnreachable(): number {
  const [names = [], values = []] = readProc('net/snmp')
    .split('\n', 2)
    .map((line) => line.split(' '))
  return Number(values[names.indexOf('OutNoRoutes')] ?? 0)
}

export function ranOutOfMemory(): boolean {
  // Control groups, versions 2 and 1.
  return ['memory.events', 'memory/memory.oom_control'].some((file) =>
    /^oom_kill [1-9]/m.test(orUndefined(() => readFileSync(`/sys/fs/cgroup/${file}`, 'utf8')) ?? ''),
  )
}
