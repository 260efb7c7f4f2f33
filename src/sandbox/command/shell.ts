import { existsSync } from 'node:fs'

/** By absolute path, so that nothing on PATH can stand in for it. */
const BASH = ['/bin/bash', '/usr/bin/bash', '/usr/local/bin/bash']

/** The shell, and the arguments that keep it from reading any profile. */
export function findShell(): [string, ...string[]] {
  const bash = BASH.find((path) => existsSync(path))
  return bash ? [bash, '--noprofile', '--norc'] : ['/bin/sh']
}
