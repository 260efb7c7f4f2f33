import { claudeCode, codex, defineConfig, docker, gemini, opencode } from 'reeval-action'

// Needs ANTHROPIC_API_KEY, OPENAI_API_KEY and GEMINI_API_KEY. With only one: reeval run --harness codex
export default defineConfig({
  sandbox: docker({ image: 'node:24' }),
  harness: [claudeCode(), codex(), gemini(), opencode()],
  // Each agent reaches its own model and nothing else, so none can look the answer up.
  egress: 'deny-all',
  attemptBudget: { tokens: 1_000_000 },
  profiles: {
    // To compare, and not to gate: a weak agent does not turn the run red.
    compare: { defaults: { runs: 5, gate: 0 }, budget: { tokens: 10_000_000 } },
  },
})
