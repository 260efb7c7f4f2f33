import * as z from 'zod'
import { accessTo, GOOGLE, rootOf } from '../apis.js'
import { type AgentCli, flag, type Reading } from '../cli.js'
import { commonConfig } from '../mcp.js'
import { eventsIn, splitTool } from '../output.js'
import type { ToolCall } from '../spec.js'

const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('init'), session_id: z.string() }),
  z.object({ type: z.literal('message'), role: z.literal('assistant'), content: z.string() }),
  z.object({ type: z.literal('tool_use'), tool_id: z.string(), tool_name: z.string(), parameters: z.unknown() }),
  z.object({ type: z.literal('tool_result'), tool_id: z.string(), status: z.string(), output: z.string().default('') }),
  z.object({
    type: z.literal('result'),
    status: z.literal('error'),
    error: z.object({ message: z.string() }).optional(),
  }),
])

/** It calls a command that ran a success, whatever its exit code, and tells that only for one that printed nothing. */
const FAILED_COMMAND = /^Command (exited with code|terminated by signal): \w+$/

export const gemini: AgentCli = {
  title: 'Gemini CLI',
  program: 'gemini',
  version: '0.72.0',
  skills: '~/.gemini/skills',
  leftovers: [],

  access: ({ baseUrl }) => accessTo(GOOGLE, baseUrl),

  async install(installer, version) {
    await installer.require('bash')
    const node = await installer.node(20)
    const folder = await installer.npm(`@google/gemini-cli@${version}`)
    // It would start itself anew through process.execPath, which for a private Node is only the loader.
    return ['env', 'GEMINI_CLI_NO_RELAUNCH=1', ...node, `${folder}/bundle/gemini.js`]
  },

  configure: ({ baseUrl }, servers) => ({
    env: baseUrl ? { GOOGLE_GEMINI_BASE_URL: rootOf(GOOGLE, baseUrl) } : undefined,
    files: {
      '~/.gemini/settings.json': {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: 'gemini-api-key' } },
        ...commonConfig(servers),
      },
    },
  }),

  args: ({ model, args }, _configured, session) => [
    ...['--output-format', 'stream-json', '--approval-mode=yolo', '--skip-trust'],
    ...flag('--model', model),
    ...flag('--resume', session),
    ...args,
  ],

  read(stdout, servers) {
    const reading: Omit<Reading, 'toolCalls'> = { text: '' }
    const calls = new Map<string, ToolCall>()
    let message = ''
    for (const each of eventsIn(stdout, event)) {
      if (each.type === 'init') reading.session ??= each.session_id
      else if (each.type === 'result') reading.error = each.error?.message ?? 'The turn ended in an error.'
      else if (each.type === 'message') reading.text = message += each.content
      else if (each.type === 'tool_use') {
        message = ''
        const tool = splitTool(each.tool_name, servers, (server) => `mcp_${server}_`)
        calls.set(each.tool_id, { ...tool, input: each.parameters, ok: false })
      } else {
        const ok = each.status === 'success' && !FAILED_COMMAND.test(each.output)
        Object.assign(calls.get(each.tool_id) ?? {}, { ok })
      }
    }
    return { ...reading, toolCalls: [...calls.values()] }
  },
}
