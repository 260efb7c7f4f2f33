import { readFileSync } from 'node:fs'
import { claudeCode, commandHarness, defineConfig, docker } from 'reeval-action'

const scripted = commandHarness({
  name: 'scripted',
  command: 'node --input-type=module --eval "$AGENT"',
  env: { AGENT: readFileSync(new URL('scripted-agent.js', import.meta.url), 'utf8') },
})

export default defineConfig({
  sandbox: docker({ image: 'node:24' }),
  harness: claudeCode(),
  egress: 'deny-all',
  runs: 5,
  gate: 0.8,
  judge: { model: 'anthropic/claude-haiku-4-5' },
  budget: { usd: 10 },
  profiles: { scripted: { defaults: { harness: scripted } } },
})
