import { chownSync, writeFileSync } from 'node:fs'
import { quote } from '../../records/command-line.js'
import type { Settings } from '../channel/protocol.js'
import { type Outcome, runCommand } from '../command/run.js'
import { findShell } from '../command/shell.js'
import { Stdio } from '../command/stdio.js'
import { proxyVariables } from '../command/variables.js'
import { AGENT, CHECKS, CHECKS_HOME, HOME, HOSTNAME, OURS, PRIVATE, ROOT, WORKSPACE } from '../layout.js'
import type { ExecOptions } from '../sandbox.js'
import type { Additions } from '../trust/additions.js'
import { installTrust } from '../trust/system.js'
import type { Network } from './network.js'
import { sortSearchPath } from './search-path.js'
import { Tracking } from './tracking.js'

type Variables = Record<string, string>

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'
/** The agent may signal a check, and SIGUSR1 opens Node's debugger to anyone. It cannot bind this address. */
const NO_DEBUGGER = '--inspect-port=192.0.2.1:9229'

/** A check that runs git would otherwise run what the agent put in .git, with the check's rights. */
const NO_GIT_HOOKS = {
  GIT_CONFIG_COUNT: '2',
  GIT_CONFIG_KEY_0: 'core.hooksPath',
  GIT_CONFIG_VALUE_0: '/dev/null',
  GIT_CONFIG_KEY_1: 'core.fsmonitor',
  GIT_CONFIG_VALUE_1: 'false',
}

/** Runs each command as the right user, with the right variables. */
export class Commands {
  readonly #stdio = new Stdio(PRIVATE, sortSearchPath(SYSTEM_PATH, false).fixed.join(':'))
  readonly #tracking = new Tracking()
  readonly #imageEnv: Variables
  #trust: Variables = {}
  #checksPath?: string

  constructor(
    private readonly settings: Settings,
    private readonly user: string,
    private readonly network: Network,
    private readonly additions: Additions,
    private readonly remark: (text: string) => void,
  ) {
    this.#imageEnv = { PATH: SYSTEM_PATH, LANG: 'C.UTF-8', ...settings.imageEnv }
  }

  /** Looks at the system anew, which only root can change. */
  async survey(): Promise<void> {
    this.#trust = await installTrust({ ...this.settings, imageEnv: this.#imageEnv }, this.additions)
    this.#checksPath = undefined
  }

  async run(command: string, options: ExecOptions): Promise<Outcome> {
    const identity = options.root ? ROOT : options.party === 'checks' ? CHECKS : AGENT
    const outcome = await runCommand({
      ...options,
      command,
      process: { cwd: WORKSPACE, env: this.#variables(options), ...identity },
      stdio: this.#stdio,
      track: (start) => this.#tracking.track(identity, start),
    })
    if (options.root) await this.survey()
    return outcome
  }

  /** A terminal has to come from the engine. The variables go by a file, so that the engine never sees them. */
  launcher(env: Variables): string[] {
    const script = `${OURS}/shell`
    const assignments = Object.entries(this.#variables({ party: 'checks', env })).map((pair) => pair.join('='))
    const words = ['env', '-i', ...assignments, ...findShell(), '-i'].map(quote)
    writeFileSync(script, `exec ${words.join(' ')}\n`, { mode: 0o040 })
    chownSync(script, ROOT.uid, CHECKS.gid)
    return ['/bin/sh', script]
  }

  #variables({ party, root, env }: ExecOptions): Variables {
    const isCheck = party === 'checks'
    const user = root ? 'root' : this.user
    const variables: Variables = {
      ...this.#imageEnv,
      HOME: root ? '/root' : HOME,
      USER: user,
      LOGNAME: user,
      SHELL: findShell()[0],
      HOSTNAME,
      ...proxyVariables(this.network.proxyPorts[isCheck ? 'checks' : 'agent'], [HOSTNAME]),
      ...this.#trust,
    }
    if (!isCheck) return { ...variables, ...env }

    // The profiles that a shell would read despite --noprofile and --norc.
    const { BASH_ENV: _bash, ENV: _sh, ...checks } = variables
    this.#checksPath ??= this.#safePath()
    checks.PATH = this.#checksPath
    if (!this.settings.guardChecks) return { ...checks, ...env }
    const NODE_OPTIONS = `${env.NODE_OPTIONS ?? checks.NODE_OPTIONS ?? ''} ${NO_DEBUGGER}`.trim()
    return { ...checks, ...(root ? {} : { HOME: CHECKS_HOME }), ...NO_GIT_HOOKS, ...env, NODE_OPTIONS }
  }

  #safePath(): string {
    const { guardChecks } = this.settings
    const { fixed, writable } = sortSearchPath(this.#imageEnv.PATH ?? '', guardChecks)
    if (writable.length > 0) {
      const fate = guardChecks ? 'go without' : 'search last'
      this.remark(`The agent can write to ${writable.join(', ')} on the image's PATH, which checks therefore ${fate}.`)
    }
    // An empty PATH would mean the workspace.
    return (guardChecks ? fixed : [...fixed, ...writable]).join(':') || '/nonexistent'
  }
}
