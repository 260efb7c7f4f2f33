import { defineConfig, docker } from 'reeval-action'

export default defineConfig({
  sandbox: docker({ image: 'node:24' }),
  // A secret with no `hosts` would be in the sandbox as its real value.
  secrets: { unbrokered: 'error' },
  profiles: {
    pr: { tags: ['smoke'], budget: { usd: 2 } },
    nightly: { defaults: { runs: 5, gate: 0.8 }, budget: { usd: 20 } },
  },
})
