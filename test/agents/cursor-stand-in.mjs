// Stands in for Cursor's CLI, as others describe it: it trades its key for tokens, reads the expiry from one, and
// streams over HTTP/2 with no regard for the proxy variables. The real CLI has never been run here.
import { execSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { connect } from 'node:http2'
import { homedir } from 'node:os'
import { text } from 'node:stream/consumers'

const args = process.argv.slice(2)
if (args.includes('--version')) process.exit()

async function post(host, path, token, body = '') {
  const client = connect(`https://${host}`)
  const stream = client.request({ ':method': 'POST', ':path': path, authorization: `Bearer ${token}` }).end(body)
  return text(stream).finally(() => client.close())
}

const session_id = args.includes('--resume') ? args[args.indexOf('--resume') + 1] : crypto.randomUUID()
const emit = (event) => console.log(JSON.stringify({ ...event, session_id }))
emit({ type: 'system', subtype: 'init' })

const tokens = await post('api2.cursor.sh', '/auth/exchange_user_api_key', process.env.CURSOR_API_KEY)
writeFileSync(`${homedir()}/.cursor/auth.json`, tokens)
const { accessToken } = JSON.parse(tokens)
const { exp } = JSON.parse(Buffer.from(accessToken.split('.')[1], 'base64url'))
if (!(exp * 1000 > Date.now())) throw new Error('The token has expired.')
await post('api2.cursor.sh', '/aiserver.v1.AnalyticsService/TrackEvents', accessToken)

const { mcpServers } = JSON.parse(readFileSync(`${homedir()}/.cursor/mcp.json`, 'utf8'))
const request = JSON.stringify({ prompt: await text(process.stdin), session_id, mcpServers, args })
const command = await post('agentn.global.api5.cursor.sh', '/agent.v1.AgentService/Run', accessToken, request)

const tool = (subtype, call_id, tool_call) => emit({ type: 'tool_call', subtype, call_id, tool_call })
tool('started', '1', { shellToolCall: { args: { command } } })
const stdout = execSync(command, { encoding: 'utf8' })
tool('completed', '1', { shellToolCall: { args: { command }, result: { success: { stdout } } } })
const mcp = { providerIdentifier: 'docs', toolName: 'search', args: { query: 'refunds' } }
tool('completed', '2', { toolCallId: '2', mcpToolCall: { args: mcp, result: { success: { isError: true } } } })
emit({ type: 'assistant', message: { role: 'assistant', content: [{ type: 'text', text: stdout }] } })
emit({ type: 'result', subtype: 'success', is_error: false, result: stdout })
