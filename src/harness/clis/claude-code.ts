import * as z from 'zod'
import { ANTHROPIC, accessTo, rootOf } from '../apis.js'
import { type AgentCli, flag, type Reading } from '../cli.js'
import { commonConfig } from '../mcp.js'
import { eventsIn, splitTool } from '../output.js'
import type { ToolCall } from '../spec.js'

/** How it takes a subscription's token in place of an API key. */
export const SUBSCRIPTION = { variable: 'CLAUDE_CODE_OAUTH_TOKEN', header: 'authorization' }

const block = z
  .discriminatedUnion('type', [
    z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: z.unknown() }),
    z.object({ type: z.literal('tool_result'), tool_use_id: z.string(), is_error: z.boolean().optional() }),
  ])
  .nullable()
  .catch(null)

const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('system'), session_id: z.string() }),
  z.object({ type: z.enum(['assistant', 'user']), message: z.object({ content: z.array(block) }) }),
  z.object({
    type: z.literal('result'),
    subtype: z.string(),
    is_error: z.boolean(),
    result: z.string().default(''),
    errors: z.array(z.string()).default([]),
  }),
])

export const claudeCode: AgentCli = {
  title: 'Claude Code',
  program: 'claude',
  version: '2.1.358',
  skills: '~/.claude/skills',
  leftovers: ['GET /api/claude_code/settings', 'GET /api/claude_code/policy_limits'],

  access: ({ baseUrl }) => accessTo(ANTHROPIC, baseUrl),

  async install(installer, version) {
    const build = `linux-${installer.cpu}${installer.libc() === 'musl' ? '-musl' : ''}`
    await installer.require('bash')
    return [`${await installer.npm(`@anthropic-ai/claude-code-${build}@${version}`)}/claude`]
  },

  configure: ({ baseUrl }, servers) => ({
    env: {
      // Otherwise it sends its key to telemetry paths on the API's host.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      ...(baseUrl && { ANTHROPIC_BASE_URL: rootOf(ANTHROPIC, baseUrl) }),
    },
    // WebFetch would ask the API's host about each domain, with no key, and fail when that is refused.
    files: { '~/.claude/settings.json': { skipWebFetchPreflight: true } },
    args: ['--mcp-config', JSON.stringify(commonConfig(servers))],
  }),

  args: ({ model, args }, configured, session) => [
    ...configured,
    ...['--print', '--output-format', 'stream-json', '--verbose', '--dangerously-skip-permissions'],
    ...flag('--model', model),
    ...flag('--resume', session),
    ...args,
  ],

  read(stdout, servers) {
    const reading: Omit<Reading, 'toolCalls'> = { text: '' }
    const calls = new Map<string, ToolCall>()
    for (const each of eventsIn(stdout, event)) {
      if (each.type === 'system') reading.session ??= each.session_id
      else if (each.type === 'result') {
        // A failed turn may still have the subtype 'success'.
        reading.text = each.is_error ? '' : each.result
        reading.error = each.is_error ? each.result || each.errors.join('\n') || each.subtype : undefined
      } else {
        for (const part of each.message.content) {
          if (part?.type === 'tool_use') {
            const known = [...servers, ...(/^mcp__(.+?)__/.exec(part.name)?.slice(1) ?? [])]
            const tool = splitTool(part.name, known, (server) => `mcp__${server}__`)
            calls.set(part.id, { ...tool, input: part.input, ok: false })
          } else if (part) Object.assign(calls.get(part.tool_use_id) ?? {}, { ok: !part.is_error })
        }
      }
    }
    return { ...reading, toolCalls: [...calls.values()] }
  },
}
