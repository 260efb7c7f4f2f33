import { claudeCode, defineConfig, docker } from 'reeval-action'

// Needs GEMINI_API_KEY for the app, and ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN for the agent.
export default defineConfig({
  sandbox: docker({ image: 'node:24' }),
  harness: claudeCode(),
  egress: 'deny-all',
  secrets: { unbrokered: 'error' },
  // Counts the app's calls to Gemini as well as the agent's own.
  attemptBudget: { tokens: 1_000_000 },
})
