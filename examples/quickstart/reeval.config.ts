import { commandHarness, defineConfig, docker, fakeSandbox } from 'reeval-action'

// `npm run quickstart` sets these on a machine that has no image registry, or no engine at all.
const { QUICKSTART_IMAGE, QUICKSTART_SANDBOX } = process.env

export default defineConfig({
  sandbox: QUICKSTART_SANDBOX === 'fake' ? fakeSandbox() : docker({ image: QUICKSTART_IMAGE ?? 'node:24' }),
  // A scripted agent: each prompt is a shell script. Put claudeCode() or codex() here for a real one.
  harness: commandHarness({ command: 'sh' }),
  secrets: { unbrokered: 'error' },
})
