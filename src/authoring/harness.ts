import { type Description, describe } from './description.js'
import type { Firewall } from './firewall.js'
import type { Variable } from './secret.js'

export type Harness = Description<'harness'>

interface HarnessOptions {
  /** Its name in results and for `--harness`. */
  name?: string
  /** Variables for the agent alone. Checks do not get them. */
  env?: Record<string, Variable>
  /** Wins over the `firewall` of every other level. */
  firewall?: Firewall | false
}

export interface CommandHarnessOptions extends HarnessOptions {
  /** A shell command. It gets each prompt on its standard input, and its standard output is the turn's text. */
  command: string
  /** Hosts that it may always reach. A secret in `env` with no `hosts` of its own is brokered to these. */
  hosts?: readonly string[]
}

/** Any command as the agent. `commandHarness({ command: 'sh' })` is a scripted agent that needs no key. */
export function commandHarness(options: CommandHarnessOptions): Harness {
  return describe('harness', commandHarness, { kind: 'command', ...options })
}
