import type * as z from 'zod'
import { jsonIn } from '../providers/json.js'
import type { ToolCall } from './spec.js'

/** The lines of JSON that fit the schema. Programs add kinds of event with each release, and those are passed over. */
export function* eventsIn<Event>(stdout: string, schema: z.ZodType<Event>): Generator<Event> {
  for (const line of stdout.split('\n')) {
    const { success, data } = schema.safeParse(line.startsWith('{') ? jsonIn(line) : undefined)
    if (success) yield data
  }
}

/** Splits the name that a program gives an MCP server's tool. A server's own name may hold the separator. */
export function splitTool(
  name: string,
  servers: readonly string[],
  prefixOf: (server: string) => string,
): Pick<ToolCall, 'name' | 'server'> {
  const [server] = servers.filter((each) => name.startsWith(prefixOf(each))).sort((a, b) => b.length - a.length)
  return server === undefined ? { name } : { name: name.slice(prefixOf(server).length), server }
}
