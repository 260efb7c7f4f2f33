import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import * as z from 'zod'
import type { Handler } from './upstream'

export type McpTools = Record<string, (input: Record<string, unknown>) => string>

export interface McpOptions {
  /** Any other `Authorization` gets a 401. By default none is needed. */
  authorization?: string
  /** Answers in plain JSON instead of server-sent events. */
  json?: boolean
}

/**
 * The official SDK's server, over Streamable HTTP and without sessions. Give its `handler` to `labUpstream` or
 * `routedUpstream`. Each tool takes any object, and `calls` lists those that reached the server.
 */
export function mockMcp(tools: McpTools, { authorization, json = false }: McpOptions = {}) {
  const calls: Array<{ name: string; input: Record<string, unknown> }> = []

  const handler: Handler = async (request, response, incoming) => {
    if (authorization && request.headers.authorization !== authorization) return response.writeHead(401).end()
    if (request.method !== 'POST') return response.writeHead(405).end()
    const server = new McpServer({ name: 'lab', version: '1.0.0' })
    for (const [name, run] of Object.entries(tools)) {
      const inputSchema = z.looseObject({ query: z.string().optional(), url: z.string().optional() })
      server.registerTool(name, { description: `The lab's ${name} tool.`, inputSchema }, (input) => {
        calls.push({ name, input })
        return { content: [{ type: 'text', text: run(input) }] }
      })
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: json })
    response.on('close', () => server.close())
    await server.connect(transport)
    return transport.handleRequest(incoming, response, JSON.parse(request.body))
  }
  return { handler, calls }
}
