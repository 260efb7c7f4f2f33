import * as z from 'zod'
import { UsageError } from '../../failure/failure.js'
import type { McpSpec } from '../plan.js'
import { byForm, map, options, reading } from './check.js'
import { entryOfUrl, text, url } from './values.js'
import { brokeredTo, nameVariable, variable, variables } from './variables.js'

const prefixed = z.tuple([z.string(), variable])
const bare = variable.transform((value): z.infer<typeof prefixed> => ['', value])
const header = byForm((input) => (Array.isArray(input) ? prefixed : bare))

const remote = options({ url, headers: map(z.string(), header).default({}) }).transform(
  reading(({ url, headers }): McpSpec => {
    const planned = Object.entries(headers).map(([name, [prefix, written]]) => {
      const value = nameVariable(name, written)
      if (typeof value === 'string') return [name, { prefix, value }]
      if (!url.startsWith('https:'))
        throw new UsageError('has a secret, which is never sent over plain HTTP. Use an https:// URL.')
      // It has no variable in the sandbox, so the records know it by the host's.
      return [name, { prefix, value: brokeredTo([entryOfUrl(url)], { ...value, name: value.source }) }]
    })
    return { url, headers: Object.fromEntries(planned) }
  }),
)

const local = options({ command: text, env: variables.default({}) })

export const mcp = map(
  z.string().regex(/^[\w-]+$/, "is not a server's name. Use letters, digits, '_' and '-'."),
  byForm<McpSpec>((input) => ('command' in Object(input) ? local : remote)),
)
