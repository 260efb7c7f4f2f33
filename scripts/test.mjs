import { ensureNodeModules, REPOSITORY } from './lab/node-modules.mjs'
import { describeMissing, runInLab } from './lab/prepare.mjs'
import { main, shout } from './lab/terminal.mjs'

/** Without one of these so much is skipped that a green run would mean little. */
const isEssential = (need) => ['engine', 'node24', 'agentPackages'].includes(need) || need.endsWith('Image')

await main(async () => {
  await ensureNodeModules()
  const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)]
  const { exitCode, missing } = await runInLab(vitest, { cwd: REPOSITORY })
  if (Object.keys(missing).length === 0) return exitCode

  const failsCi = process.env.CI === 'true' && Object.keys(missing).some(isEssential)
  shout([
    'The lab is incomplete, and tests that need what it lacks DID NOT RUN.',
    ...describeMissing(missing),
    ...(failsCi ? ['With CI=true, that is a failure.'] : []),
  ])
  return exitCode || (failsCi ? 1 : 0)
})
