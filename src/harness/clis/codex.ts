import * as z from 'zod'
import { accessTo, OPENAI, rootOf } from '../apis.js'
import { type AgentCli, flag, type Reading } from '../cli.js'
import { mapServers } from '../mcp.js'
import { eventsIn } from '../output.js'
import type { ToolCall } from '../spec.js'

const step = { id: z.string(), status: z.string().optional() }

const item = z.discriminatedUnion('type', [
  z.object({ type: z.literal('agent_message'), text: z.string() }),
  z.object({ type: z.literal('command_execution'), ...step, command: z.string() }),
  z.object({ type: z.literal('file_change'), ...step, changes: z.unknown() }),
  z.object({ type: z.literal('web_search'), ...step, query: z.string() }),
  z.object({ type: z.literal('collab_tool_call'), ...step, tool: z.string(), prompt: z.unknown().optional() }),
  z.object({ type: z.literal('mcp_tool_call'), ...step, server: z.string(), tool: z.string(), arguments: z.unknown() }),
])

// Not its 'error' events, which also occur in turns that succeed.
const event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string() }),
  z.object({ type: z.enum(['item.started', 'item.completed']), item }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
])

export const codex: AgentCli = {
  title: 'Codex',
  program: 'codex',
  version: '0.177.4',
  skills: '~/.agents/skills',
  leftovers: ['GET /*models'],

  access: ({ baseUrl }) => accessTo(OPENAI, baseUrl),

  async install(installer, version) {
    // It is linked statically, so it needs no C library. A headless agent has no use for its voice.
    const folder = await installer.npm(`@openai/codex@${version}-linux-${installer.cpu}`, /\/codex-resources\/voice\//)
    return [`${folder}/vendor/${installer.machine}-unknown-linux-musl/bin/codex`]
  },

  configure({ baseUrl }, servers) {
    const settings = {
      // The built-in provider first tries a WebSocket, whose frames the gateway could not meter.
      model_provider: 'reeval',
      'model_providers.reeval': {
        // Codex goes by this name to use what only OpenAI's own API has, such as compaction.
        name: baseUrl ? 'reeval' : 'OpenAI',
        base_url: rootOf(OPENAI, baseUrl),
        env_key: OPENAI.variable,
        wire_api: 'responses',
        supports_websockets: false,
      },
      'analytics.enabled': false,
      'features.plugins': false,
      check_for_update_on_startup: false,
      // A login shell would replace the image's PATH with that of /etc/profile.
      allow_login_shell: false,
    }
    const ofServers = mapServers(servers, (server) =>
      'url' in server ? { url: server.url, http_headers: server.headers } : server,
    )
    const pairs = [
      ...Object.entries(settings),
      ...Object.entries(ofServers).map(([name, server]) => [`mcp_servers.${name}`, server]),
    ]
    return { args: pairs.flatMap(([key, value]) => ['--config', `${key}=${toml(value)}`]) }
  },

  args: ({ model, args }, configured, session) => [
    ...['exec', '--json', '--skip-git-repo-check', '--dangerously-bypass-approvals-and-sandbox'],
    ...configured,
    ...flag('--model', model),
    ...args,
    ...flag('resume', session),
    '-',
  ],

  read(stdout) {
    const reading: Omit<Reading, 'toolCalls'> = { text: '' }
    const calls = new Map<string, ToolCall>()
    for (const each of eventsIn(stdout, event)) {
      if (each.type === 'thread.started') reading.session ??= each.thread_id
      else if (each.type === 'turn.failed') reading.error = each.error.message
      else if (each.item.type === 'agent_message') reading.text = each.item.text
      else {
        const { id, status = 'completed' } = each.item
        calls.set(id, { ...toolOf(each.item), ok: each.type === 'item.completed' && status === 'completed' })
      }
    }
    return { ...reading, toolCalls: [...calls.values()] }
  },
}

function toolOf(done: Exclude<z.infer<typeof item>, { type: 'agent_message' }>): Omit<ToolCall, 'ok'> {
  switch (done.type) {
    case 'command_execution':
      return { name: 'shell', input: { command: done.command } }
    case 'file_change':
      return { name: 'apply_patch', input: { changes: done.changes } }
    case 'web_search':
      return { name: 'web_search', input: { query: done.query } }
    case 'collab_tool_call':
      return { name: done.tool, input: { prompt: done.prompt } }
    case 'mcp_tool_call':
      return { name: done.tool, server: done.server, input: done.arguments }
  }
}

/** An inline value. JSON's strings, booleans and lists of them are TOML too. */
function toml(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return JSON.stringify(value)
  return `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}=${toml(inner)}`)}}`
}
