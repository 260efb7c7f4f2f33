import { randomUUID } from 'node:crypto'
import { type Answer, type Dialect, halves, type Json, sortMessages, textOf } from './script'

function completion({ model, text, calls, usage }: Answer): Json {
  const tool_calls = calls.map(({ id, name, input }) => ({
    id: `call_${id}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }))
  const message = { role: 'assistant', content: text || null, ...(calls.length > 0 && { tool_calls }) }
  return {
    id: `chatcmpl-${randomUUID()}`,
    object: 'chat.completion',
    created: Math.floor(Date.now() / 1000),
    model,
    choices: [{ index: 0, message, finish_reason: calls.length ? 'tool_calls' : 'stop' }],
    usage: {
      prompt_tokens: usage.input,
      prompt_tokens_details: { cached_tokens: usage.cached },
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.output,
    },
  }
}

export const openaiChat: Dialect = {
  path: /\/chat\/completions$/,
  read: ({ model, stream = false, messages, tools = [] }) => ({
    model,
    stream,
    tools: tools.map((tool: Json) => tool.function?.name ?? tool.type),
    ...sortMessages(
      messages.map(({ role, content }: Json) =>
        role === 'tool' ? { results: [textOf(content)] } : { text: role === 'user' ? textOf(content) : '' },
      ),
    ),
  }),
  whole: completion,
  events(answer, body) {
    const { choices, usage, ...rest } = completion(answer)
    const [{ message, finish_reason }] = choices
    const head = { ...rest, object: 'chat.completion.chunk' }
    const chunk = (delta: Json, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] })
    return [
      chunk({ role: 'assistant', content: '' }),
      ...halves(answer.text).map((content) => chunk({ content })),
      ...(message.tool_calls ?? []).map((call: Json, index: number) => chunk({ tool_calls: [{ index, ...call }] })),
      chunk({}, finish_reason),
      // A stream has no usage unless the client asks for it.
      ...(body.stream_options?.include_usage ? [{ ...head, choices: [], usage }] : []),
      '[DONE]',
    ]
  },
  error: (status, message) => ({
    error: {
      message,
      type: status >= 500 ? 'server_error' : 'invalid_request_error',
      param: null,
      code: { 401: 'invalid_api_key', 404: 'model_not_found', 429: 'rate_limit_exceeded' }[status] ?? null,
    },
  }),
}
