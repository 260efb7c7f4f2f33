import {
  appendFileSync,
  chmodSync,
  chownSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { findShell } from '../command/shell.js'
import { AGENT, CHECKS, CHECKS_HOME, HOME, OURS, PRIVATE, ROOT, WORKSPACE } from '../layout.js'
import { orUndefined } from '../workspace/regular-file.js'
import { walk } from '../workspace/walk.js'

/** Makes the sandbox's user and its folders, unless the image has them, and returns the user's name. */
export function setUpAccounts(guardChecks: boolean): string {
  process.umask(0o022)
  process.setgroups?.([])
  mkdirSync(PRIVATE, { recursive: true })
  chmodSync(PRIVATE, 0o700)
  for (const folder of [WORKSPACE, HOME]) giveToAgent(folder)
  if (guardChecks) {
    // The agent has the checks' uid, so the folder must be root's and open only to their group.
    mkdirSync(CHECKS_HOME)
    chownSync(CHECKS_HOME, ROOT.uid, CHECKS.gid)
    chmodSync(CHECKS_HOME, 0o770)
  }
  register('/etc/group', 'agent', AGENT.gid, '')
  register('/etc/group', 'checks', CHECKS.gid, '')
  const user = register('/etc/passwd', 'agent', AGENT.uid, `${AGENT.gid}::${HOME}:${findShell()[0]}`)
  if (guardChecks) hideListedHome()
  return user
}

/**
 * curl, ssh and Java find their settings through /etc/passwd whatever HOME says, and the checks share the agent's
 * line there. So that line names a link which only the agent's group can follow.
 */
function hideListedHome(): void {
  const folder = `${OURS}/agent`
  mkdirSync(folder, { mode: 0o750 })
  chownSync(folder, ROOT.uid, AGENT.gid)
  symlinkSync(HOME, `${folder}/home`)
  const home = new RegExp(`^((?:[^:\\n]*:){2}${AGENT.uid}:(?:[^:\\n]*:){2})[^:\\n]*`, 'gm')
  writeFileSync('/etc/passwd', readFileSync('/etc/passwd', 'utf8').replace(home, `$1${folder}/home`))
}

function giveToAgent(folder: string): void {
  mkdirSync(folder, { recursive: true })
  if (lstatSync(folder).uid === AGENT.uid) return
  chownSync(folder, AGENT.uid, AGENT.gid)
  for (const { path } of walk(folder)) lchownSync(`${folder}/${path}`, AGENT.uid, AGENT.gid)
}

/** ssh, git and PostgreSQL refuse to run for an id that has no name. */
function register(file: string, wanted: string, id: number, rest: string): string {
  const text = orUndefined(() => readFileSync(file, 'utf8')) ?? ''
  const rows = text.split('\n').map((line) => line.split(':'))
  const known = rows.find((row) => row[2] === String(id))?.[0]
  if (known) return known
  const name = rows.some((row) => row[0] === wanted) ? `reeval-${wanted}` : wanted
  appendFileSync(file, `${/[^\n]$/.test(text) ? '\n' : ''}${name}:x:${id}:${rest}\n`)
  return name
}
