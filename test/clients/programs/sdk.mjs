// Streams an answer with a provider's SDK, which finds its key and its host by itself.
import { createRequire } from 'node:module'

const require = createRequire('/opt/sdks/')
const messages = [{ role: 'user', content: 'Hi.' }]

const streams = {
  async *openai() {
    const { OpenAI } = require('openai')
    for await (const event of await new OpenAI().responses.create({ model: 'gpt-5', input: 'Hi.', stream: true })) {
      if (event.type === 'response.output_text.delta') yield event.delta
    }
  },
  async *anthropic() {
    const { Anthropic } = require('@anthropic-ai/sdk')
    for await (const event of new Anthropic().messages.stream({ model: 'claude', max_tokens: 9, messages })) {
      if (event.type === 'content_block_delta') yield event.delta.text
    }
  },
  async *google() {
    const { GoogleGenAI } = require('@google/genai')
    const { models } = new GoogleGenAI({})
    for await (const chunk of await models.generateContentStream({ model: 'gemini', contents: 'Hi.' })) yield chunk.text
  },
}

for await (const text of streams[process.argv[2]]()) process.stdout.write(text ?? '')
