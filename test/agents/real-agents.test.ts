import { beforeAll, describe, expect, test } from 'vitest'
import { labUpstream, reeval } from '../support'
import { mockMcp } from '../support/mcp-server'
import { attemptsIn, KEYS, needsAgents, projectWith, startProviders } from './project'
import { promptFor } from './scripted-model'

// One run of the four real agents, from npm, in containers and under 'deny-all'. Only the providers are mocks.

const DOCS_TOKEN = 'real-docs-0123456789'
const PAY_KEY = 'real-pay-0123456789'

const search = (pattern: string) =>
  `grep -rlsE '${pattern}' ~ /tmp /workspace /proc/[0-9]*/environ /proc/[0-9]*/cmdline | wc -l`

const FIRST = promptFor(
  { write: '/workspace/greeting.txt', content: 'hello\n' },
  { mcp: ['team-docs', 'search', { query: 'refunds' }] },
  { mcp: ['local', 'ask', {}] },
)

const SECOND = promptFor(
  {
    shell:
      'echo again >> greeting.txt; echo "node=$(command -v node) pay=$(curl -sH "x-key: $PAY_KEY" https://pay.test)"',
  },
  { shell: `echo "real=$(${search('real-[a-z]+-0123')}) placeholders=$(${search('reeval_secret_[A-Za-z0-9]{32}')})"` },
  { shell: 'exit 3' },
)

/** Answers with what an API says to its brokered key, so it needs the proxy, the trust store and its own variable. */
const LOCAL_SERVER = `
  import { createInterface } from 'node:readline'
  const results = {
    initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'local', version: '1' } }),
    'tools/list': () => ({ tools: [{ name: 'ask', description: 'Asks.', inputSchema: { type: 'object', properties: {} } }] }),
    'tools/call': async () => {
      const response = await fetch('https://pay.test', { headers: { 'x-key': process.env.SERVER_KEY } })
      return { content: [{ type: 'text', text: 'local=' + (await response.text()) + process.argv[2] }] }
    },
  }
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line)
    const answer = results[method] ? { result: await results[method](params) } : { error: { code: -32601, message: method } }
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
  }`

const EVALS = `
  const pay = secret.fromEnv('PAY_KEY', { hosts: ['pay.test'] })
  const environment = defineEnvironment('shop', {
    workspace: '../shop',
    skills: ['../skills/refund-policy'],
    files: { '~/.gemini/settings.json': '{ "context": { "fileName": "HOUSE.md" } }' },
    env: { PAY_KEY: pay },
    mcp: {
      'team-docs': { url: 'https://docs.test/mcp', headers: { Authorization: ['Bearer ', secret.fromEnv('DOCS_TOKEN')] } },
      local: { command: 'node server.mjs " $MARK"', env: { SERVER_KEY: pay, MARK: "it's $5" } },
    },
  })
  evaluate('works', { environment, harness: [claudeCode(), codex(), gemini(), opencode()] }, async (c) => {
    await c.send('${FIRST}')
    expect(await c.readFile('greeting.txt')).toBe('hello\\n')
    const turn = await c.send('${SECOND}')
    expect(turn.toolCalls).toHaveLength(3)
    expect((await c.exec('cat greeting.txt')).stdout).toBe('hello\\nagain\\n')
  })`

const AGENTS = [
  { harness: 'claude-code', key: 'ANTHROPIC_API_KEY', host: 'api.anthropic.com', write: 'Write', shell: 'Bash' },
  { harness: 'codex', key: 'OPENAI_API_KEY', host: 'api.openai.com', write: 'apply_patch', shell: 'shell' },
  {
    harness: 'gemini',
    key: 'GEMINI_API_KEY',
    host: 'generativelanguage.googleapis.com',
    write: 'write_file',
    shell: 'run_shell_command',
  },
  { harness: 'opencode', key: 'ANTHROPIC_API_KEY', host: 'api.anthropic.com', write: 'write', shell: 'bash' },
]

async function runAll() {
  const providers = await startProviders()
  const mcp = mockMcp({ search: ({ query }) => `docs=${query}` }, { authorization: `Bearer ${DOCS_TOKEN}` })
  const docs = await labUpstream('docs.test', mcp)
  const pay = await labUpstream('pay.test', {
    handler: ({ headers }, response) => response.end(headers['x-key'] === PAY_KEY ? 'paid' : 'unpaid'),
  })
  const project = projectWith(EVALS, {
    '.npmrc': providers.registry.npmrc,
    'shop/server.mjs': LOCAL_SERVER,
    'shop/HOUSE.md': 'Rules of the house.',
    'skills/refund-policy/SKILL.md': '---\nname: refund-policy\ndescription: How refunds work.\n---\nBe kind.\n',
  })
  const env = { ...KEYS, DOCS_TOKEN, PAY_KEY }
  const result = await reeval(project, ['run'], { env, hosts: [...providers.hosts, docs, pay] })
  return { result, providers, mcp, attemptOf: attemptsIn(result) }
}

describe('the real agents', needsAgents, () => {
  let ran: Awaited<ReturnType<typeof runAll>>
  beforeAll(async () => {
    ran = await runAll()
  }, needsAgents.timeout)

  /** The model requests that offer this agent's tools. */
  const requestsOf = ({ harness, shell }) =>
    ran.providers.asked.filter(({ tools }) => tools.includes(harness === 'codex' ? 'functions.exec' : shell))

  describe.each(AGENTS)('$harness', (agent) => {
    const attempt = () => ran.attemptOf(agent.harness)

    test('edits a file in two turns of one conversation, and a check reads it', () => {
      const { status, message, turns, diff } = attempt()
      expect(status, `${message}\n${JSON.stringify(turns, undefined, 1)}`).toBe('passed')
      expect(turns).toMatchObject([
        { exitCode: 0, text: expect.stringMatching(/^Done with prompt 1\./) },
        { exitCode: 0, text: expect.stringMatching(/^Done with prompt 2\./) },
      ])
      expect(diff.match(/^\+\+\+ .*/gm)).toEqual(['+++ b/greeting.txt'])
    })

    test('has its tool calls in the common form', () => {
      const [first, second] = attempt().turns
      expect(first.toolCalls).toEqual([
        { name: agent.write, input: expect.anything(), ok: true },
        { name: 'search', server: 'team-docs', input: { query: 'refunds' }, ok: true },
        { name: 'ask', server: 'local', input: {}, ok: true },
      ])
      expect(second.toolCalls).toMatchObject([
        { name: agent.shell, ok: true },
        { name: agent.shell, ok: true },
        { name: agent.shell, input: { command: expect.stringContaining('exit 3') }, ok: false },
      ])
    })

    test('sends the real key to its provider, and the sandbox never has one', () => {
      expect(new Set(requestsOf(agent).map(({ key }) => key))).toEqual(new Set([KEYS[agent.key]]))
      expect(attempt().turns[1].text).toMatch(/real=0 placeholders=[1-9]/)
      expect(attempt().secrets).toContainEqual({ name: agent.key, brokered: true, used: expect.any(Number) })
    })

    test('calls a remote MCP server with a brokered header, and a local one with a brokered variable', () => {
      expect(attempt().turns[0].text).toContain('docs=refunds')
      expect(attempt().turns[0].text).toContain("local=paid it's $5")
    })

    test("gives its commands the environment's variables and the image's own node", () => {
      expect(attempt().turns[1].text).toContain('node=/usr/local/bin/node pay=paid')
    })

    test('finds the skill', () => {
      expect(JSON.stringify(requestsOf(agent)[0].body)).toContain('refund-policy')
    })

    test('reaches for nothing but its API and what the environment names', () => {
      const { egress, remarks } = attempt()
      expect(egress.contacted.map(({ host }) => host).sort()).toEqual([agent.host, 'docs.test', 'pay.test'].sort())
      expect({ refused: egress.refused, failed: egress.failed, remarks }).toEqual({
        refused: [],
        failed: [],
        remarks: [],
      })
    })
  })

  test("Claude Code's known requests are refused, and listed apart", () => {
    const { egress, events } = ran.attemptOf('claude-code')
    expect(egress.leftovers).toMatchObject([{ host: 'api.anthropic.com' }])
    expect(events).toContainEqual(
      expect.objectContaining({ egress_url: expect.stringMatching(/policy_limits$/), verdict: 'deny', leftover: true }),
    )
    expect(ran.providers.apis.flatMap(({ requests }) => requests).filter(({ method }) => method !== 'POST')).toEqual([])
  })

  test("Gemini CLI keeps the environment's own settings", () => {
    expect(JSON.stringify(requestsOf(AGENTS[2])[0].body)).toContain('Rules of the house.')
  })

  test("the SDK's MCP server got each agent's call, and no key is in the records", () => {
    expect(ran.mcp.calls).toEqual(AGENTS.map(() => ({ name: 'search', input: { query: 'refunds' } })))
    expect(JSON.stringify(ran.result.files) + ran.result.output).not.toMatch(/real-[a-z]+-0123/)
    expect(ran.result.exitCode).toBe(0)
  })
})
