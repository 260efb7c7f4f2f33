import type { Sandbox } from '../sandbox/sandbox.js'

/** A harness as plain data, less its variables and its firewall. */
export interface HarnessSpec {
  kind: 'command'
  name: string
  command: string
}

export interface AgentTurn {
  text: string
  stderr: string
  exitCode: number
  toolCalls: { name: string; server?: string; input: unknown; ok: boolean }[]
}

/** One attempt's conversation with its agent. */
export interface Conversation {
  send(prompt: string): Promise<AgentTurn>
}

export function converse({ command }: HarnessSpec, sandbox: Sandbox, env: Record<string, string>): Conversation {
  return {
    async send(prompt) {
      const { exitCode, stdout, stderr } = await sandbox.exec(command, { party: 'agent', env, stdin: prompt })
      return { text: stdout, stderr, exitCode, toolCalls: [] }
    },
  }
}
