// Written from Cursor's documentation and others' reports, and tested only against a stand-in for its CLI and API.
import * as z from 'zod'
import { type AgentCli, flag, type Reading } from '../cli.js'
import { eventsIn } from '../output.js'
import type { ToolCall } from '../spec.js'

const EXCHANGE = 'POST /auth/exchange_user_api_key'

const call = z.object({
  args: z.record(z.string(), z.unknown()).optional(),
  result: z.object({ success: z.object({ isError: z.boolean().optional() }).optional() }).optional(),
})

const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('system'), session_id: z.string() }),
  z.object({ type: z.literal('assistant'), message: z.object({ content: z.array(z.object({ text: z.string() })) }) }),
  z.object({ type: z.literal('tool_call'), call_id: z.string(), tool_call: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal('result'), is_error: z.literal(true), result: z.string().optional() }),
])

export const cursor: AgentCli = {
  title: 'Cursor',
  program: 'cursor-agent',
  version: '2026.11.22-e9042b2',
  skills: '~/.cursor/skills',
  leftovers: ['POST /aiserver.v1.AnalyticsService/*', 'POST /v1/traces'],

  access: () => ({
    variable: 'CURSOR_API_KEY',
    hasDefault: true,
    hosts: ['api2.cursor.sh', '*.cursor.sh'],
    header: 'authorization',
    turns: ['POST /agent.v1.AgentService/Run*'],
    // Not all of DashboardService, which manages the account and its keys.
    others: [
      EXCHANGE,
      'POST /agent.v1.*',
      ...['AiService/', 'BidiService/', 'ServerConfigService/', 'DashboardService/Get'].map(
        (start) => `POST /aiserver.v1.${start}*`,
      ),
    ],
    exchange: { endpoint: EXCHANGE, fields: ['accessToken', 'refreshToken'] },
  }),

  async install(installer, version) {
    installer.libc(['glibc'])
    const url = `https://downloads.cursor.com/lab/${version}/linux/${installer.cpu}/agent-cli-package.tar.gz`
    return [`${await installer.download(url, 'Check its `version`.')}/cursor-agent`]
  },

  configure: (_spec, servers) => ({ files: { '~/.cursor/mcp.json': { mcpServers: servers } } }),

  args: ({ model, args }, _configured, session) => [
    ...['--print', '--output-format', 'stream-json', '--force', '--trust', '--approve-mcps'],
    ...flag('--model', model),
    ...flag('--resume', session),
    ...args,
  ],

  read(stdout) {
    const reading: Omit<Reading, 'toolCalls'> = { text: '' }
    const calls = new Map<string, ToolCall>()
    for (const each of eventsIn(stdout, event)) {
      if (each.type === 'system') reading.session ??= each.session_id
      else if (each.type === 'assistant') reading.text = each.message.content.map(({ text }) => text).join('')
      else if (each.type === 'result') reading.error = each.result ?? 'The turn ended in an error.'
      else calls.set(each.call_id, toolOf(each.tool_call))
    }
    return { ...reading, toolCalls: [...calls.values()] }
  },
}

/** The tool's name is in a key, such as `shellToolCall`. */
function toolOf(envelope: Record<string, unknown>): ToolCall {
  const key = Object.keys(envelope).find((name) => name.endsWith('ToolCall')) ?? 'function'
  const { args = {}, result } = call.safeParse(envelope[key]).data ?? {}
  const ok = result?.success !== undefined && !result.success.isError
  if (key !== 'mcpToolCall') return { name: key.replace(/ToolCall$/, ''), input: args, ok }
  return { name: String(args.toolName ?? args.name), server: String(args.providerIdentifier), input: args.args, ok }
}
