import { createAnthropic } from '@ai-sdk/anthropic'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { generateText, stepCountIs, streamText, tool } from 'ai'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { routedUpstream } from '../support'
import { mockMcp } from '../support/mcp-server'
import { mockModels } from '../support/models'

// Other tests lean on these mocks, so independent clients check that they speak the real formats.

const models = mockModels(
  ({ results }) => (results.length ? { text: `Got ${results}` } : { calls: [{ name: 'double', input: { n: 21 } }] }),
  { keys: ['good'], encoding: 'gzip' },
)
const { localPort } = await routedUpstream('models.test', { protocol: 'http', handler: models.handler })
const at = (apiKey: string) => ({ apiKey, baseURL: `http://127.0.0.1:${localPort}/v1` })

describe.each(
  Object.entries({
    Anthropic: (key: string) => createAnthropic(at(key))('claude-sonnet-4-5'),
    Responses: (key: string) => createOpenAI(at(key)).responses('gpt-5'),
    'Chat Completions': (key: string) => createOpenAI(at(key)).chat('gpt-5'),
    Gemini: (key: string) => createGoogleGenerativeAI(at(key))('gemini-2.5-flash'),
  }),
)('the mock of %s', (_, model) => {
  const tools = { double: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => n * 2 }) }

  test.each([
    ['whole', generateText],
    ['streamed', streamText],
  ] as const)('calls a tool and reports usage, %s', async (_, ask) => {
    const result = await ask({ model: model('good'), prompt: 'Double it.', tools, stopWhen: stepCountIs(2) })

    expect(await result.text).toMatch(/^Got .*42/)
    expect(await result.usage).toMatchObject({ inputTokens: 1000, cachedInputTokens: 400, outputTokens: 50 })
    expect(models.asked.at(-1)).toMatchObject({ prompts: ['Double it.'], tools: ['double'], key: 'good' })
  })

  test('refuses another key', async () => {
    await expect(generateText({ model: model('bad'), prompt: 'Hi.' })).rejects.toThrow('The key is not valid.')
  })
})

test("the MCP server answers the SDK's client", async () => {
  const mcp = mockMcp({ search: ({ query }) => `Found ${query}` })
  const { localPort } = await routedUpstream('mcp.test', { protocol: 'http', handler: mcp.handler })
  const client = new Client({ name: 'test', version: '1.0.0' })
  await client.connect(new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${localPort}/mcp`)))

  const { content } = await client.callTool({ name: 'search', arguments: { query: 'refunds' } })

  expect(content).toEqual([{ type: 'text', text: 'Found refunds' }])
  expect(mcp.calls).toEqual([{ name: 'search', input: { query: 'refunds' } }])
  await client.close()
})
