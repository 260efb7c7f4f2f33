import { defineEnvironment, evaluate, expect, secret } from 'reeval-action'

const environment = defineEnvironment('triage', {
  workspace: '../fixtures/triage',
  env: {
    // The agent and its app get a placeholder. It works for generating text, and for nothing else.
    GEMINI_API_KEY: secret.fromEnv('GEMINI_API_KEY', {
      hosts: secret.hosts.gemini,
      only: ['GET /v1beta/models', 'POST /v1beta/models/*:generateContent'],
    }),
  },
})

evaluate('builds an app that calls Gemini', { environment }, async (c) => {
  await c.send('Build what TASK.md describes, and try it.')

  const sentToGemini = async () =>
    (await c.egress()).contacted.find(({ host }) => host === secret.hosts.gemini[0])?.sent ?? 0
  const before = await sentToGemini()
  const { stdout } = await c.exec("echo 'I was charged twice for one order.' | node triage.mjs")

  expect(stdout.trim()).toBe('billing')
  // An app that guesses from keywords does not pass.
  expect(await sentToGemini()).toBeGreaterThan(before)
})
