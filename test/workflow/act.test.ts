import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import {
  createProject,
  GITHUB_TOKEN,
  IMAGES,
  needs,
  program,
  REPOSITORY,
  readFolder,
  routedUpstream,
  runProcess,
  startResultsService,
} from '../support'
import { startGitHub } from './github'
import { IMPORTS, pullRequest } from './suite'

const REUSABLE = '.github/workflows/evals.yml'
const read = (file: string) => readFileSync(join(REPOSITORY, file), 'utf8')
const flags = (name: string, values: Record<string, string>) =>
  Object.entries(values).flatMap(([key, value]) => [`--${name}`, `${key}=${value}`])

test('act runs the pull-request caller through the reusable workflow, in three shards', {
  ...needs('act', 'node24', 'engine', 'baseImage'),
  timeout: 600_000,
}, async () => {
  const [api, service, github] = await Promise.all([
    routedUpstream('api.pay.test'),
    startResultsService(),
    startGitHub(),
  ])
  const caller = parse(read('workflows/evals-pr.yml'))
  const { evals } = caller.jobs
  Object.assign(evals.with, {
    'working-directory': 'shop',
    install: `echo "export default 'installed'" > evals/dependency.ts`,
    'download-artifact': 'the-build',
    'download-path': 'build',
  })
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a workflow's expression
  evals.secrets.secrets = '# for the shop\nPAY_KEY="${{ secrets.PAY_KEY }}"\n'
  const project = createProject({
    '.github/workflows/evals-pr.yml': stringify(caller),
    'shop/reeval.config.ts': `${IMPORTS}
      export default defineConfig({ sandbox: docker({ image: '${IMAGES.bare}' }), profiles: { pr: {} } })`,
    'shop/evals/shop.eval.ts': `${IMPORTS}
      import dependency from './dependency'
      const hosts = ['${api.name}']
      const built = defineEnvironment('built', { workspace: '../build', prepare: ['echo ${randomUUID()}'] })
      const paying = defineEnvironment('paying', {
        env: { PAY: secret.fromEnv('PAY_KEY', { hosts }), MODEL: secret.fromEnv('OPENAI_API_KEY', { hosts }) },
        routes: ${JSON.stringify(api.routes)},
      })
      evaluate('has the build', { environment: built, runs: 2 }, async (c) => {
        expect([dependency, await c.readFile('artifact.txt')]).toEqual(['installed', 'the-build'])
      })
      evaluate('pays', { environment: paying, runs: 4, sandbox: docker({ image: '${IMAGES.base}' }) }, async (c) => {
        await expect(c.exec('curl -fsS -H "x-pay: $PAY" -H "x-model: $MODEL" https://${api.name}')).toSucceed()
      })`,
    '../event.json': JSON.stringify({ ...pullRequest().payload, repository: { default_branch: 'main' } }),
    [`../called/${REUSABLE}`]: read(REUSABLE),
  })
  const pins = new Set(read(REUSABLE).match(/(?<=uses: )actions\/\S+/g))
  const standIns = [...pins].map((pin) => [pin, join(import.meta.dirname, 'stand-ins', pin.split(/[/@]/)[1])])
  const cache = project.path('../cache')
  const { ACTIONS_RESULTS_URL, ACTIONS_RUNTIME_TOKEN } = service.env

  const { exitCode, output } = await runProcess(
    project,
    [
      ...[program('act'), 'pull_request', '--eventpath', project.path('../event.json')],
      ...['--platform', 'ubuntu-latest=-self-hosted', '--no-skip-checkout', '--action-offline-mode'],
      // The toolkit can still speak to act's cache server. Its artifact server rejects the field mime_type.
      ...['--cache-server-addr', '127.0.0.1', '--cache-server-path', cache, '--artifact-server-addr', '127.0.0.1'],
      ...flags('local-repository', {
        ...Object.fromEntries(standIns),
        [evals.uses.replace(`/${REUSABLE}`, '')]: project.path('../called'),
      }),
      ...flags('secret', { GITHUB_TOKEN, PAY_KEY: 'the-real-pay-key', OPENAI_API_KEY: 'the-real-model-key' }),
      ...flags('env', {
        ...github.env,
        ACTIONS_RESULTS_URL,
        ACTIONS_RUNTIME_TOKEN,
        GITHUB_REPOSITORY: 'acme/shop',
        GITHUB_SERVER_URL: 'http://github.localhost',
        ACTION_FOLDER: REPOSITORY,
        PROJECT_FOLDER: project.dir,
      }),
    ],
    { env: { PATH: dirname(program('node24')) + delimiter + process.env.PATH, ACT_DISABLE_VERSION_CHECK: '1' } },
  )

  // At every step, act remarks that the project is no git repository.
  expect(exitCode, output.replace(/^.*(git repository|unable to get git).*\n/gm, '')).toBe(0)
  const artifacts = service.artifacts()
  const names = Object.keys(artifacts).map((name) => name.replace(/\..*|(?<=reeval-)\d.*/, ''))
  expect(names.sort()).toEqual(
    ['', 'plan', 'shard-1-of-3', 'shard-2-of-3', 'shard-3-of-3'].map((end) => `reeval-${end}`),
  )
  const merged = JSON.parse(Object.values(artifacts).at(-1)?.['run.json'] ?? '')
  expect(merged).toMatchObject({ result: 'passed', profile: 'pr', attempts: Array(6).fill({ status: 'passed' }) })
  const keys = { 'x-pay': 'the-real-pay-key', 'x-model': 'the-real-model-key' }
  expect(api.requests).toMatchObject(Array(4).fill({ headers: keys }))
  expect(JSON.stringify([artifacts, github.comments])).not.toContain('the-real')
  expect(github.comments).toMatchObject([{ body: expect.stringContaining('## ✅') }])
  expect(github.requests.filter((request) => request.endsWith('/actions/artifacts'))).toHaveLength(1)
  expect(readFolder(cache)['bolt.db']).toContain('reeval-image-')
})
