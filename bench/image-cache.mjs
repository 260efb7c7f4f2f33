// The Action's first attempt on a new runner: with the Actions cache that an earlier job filled, against an empty one.
import { createJiti } from 'jiti'
import { milliseconds, row, support } from './comparing.mjs'
import { DEPENDENCIES, installSuite } from './suite/install.mjs'

const { createProject, IMAGES, labUpstream, runAction, startImageRegistry, startResultsService } = support
const jiti = createJiti(import.meta.url, { fsCache: false })
const { registryOfInstalled } = await jiti.import('../test/support/installed-packages.ts')
const { KEYS, startProviders } = await jiti.import('../test/agents/project.ts')

export async function measure() {
  const handler = await registryOfInstalled((await installSuite()).packages, Object.keys(DEPENDENCIES))
  const [packages, { hosts, registry }] = [
    await labUpstream('npm.test', { protocol: 'http', handler }),
    await startProviders(),
  ]
  const images = await startImageRegistry(IMAGES.base)
  const project = createProject({
    '.npmrc': registry.npmrc,
    'app/package.json': JSON.stringify({ private: true, dependencies: DEPENDENCIES }),
    'evals/app.eval.ts': `import { claudeCode, docker, evaluate, expect } from 'reeval-action'
      const prepare = [{ run: 'npm install --no-audit --registry ${packages.url}', inputs: ['package.json'] }]
      const options = { harness: claudeCode(), sandbox: docker({ image: '${images.image}' }), environment: { workspace: '../app', prepare } }
      evaluate('answers', options, (c) => expect(c.send('Hello.')).toSucceed())`,
  })
  const service = await startResultsService()
  const env = { ...KEYS, RUNNER_TEMP: support.temporaryFolder('runner') }
  const onNewRunner = async () => {
    const time = await milliseconds(async () => {
      const { exitCode, log } = await runAction(project, {
        service,
        env,
        hosts: [...hosts, packages],
        inputs: { baseline: 'none' },
      })
      if (exitCode !== 0) throw new Error(`A benchmark run failed:\n${log}`)
    })
    await images.forget()
    return time / 1000
  }
  const [cold, warm] = [await onNewRunner(), await onNewRunner()]
  const measure = 'A Next.js fixture with Claude Code on a new runner, with a warm Actions cache'
  return row(measure, [warm, cold], { peerName: 'an empty cache', unit: 's', target: '≤ 0.5' })
}
