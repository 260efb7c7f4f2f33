// examples/skill-lift, with its scripted agent and a mock in place of the judge's provider.
import { beforeAll, describe, expect, test } from 'vitest'
import {
  createProject,
  IMAGES,
  needsEngine,
  outcomeOf,
  REPOSITORY,
  readFolder,
  reeval,
  routedUpstream,
  runProcess,
} from './support'
import { mockModels } from './support/models'

const ANTHROPIC_API_KEY = 'sk-ant-the-judges-own-key'

/** It looks in every file that the sandbox has beyond its base image. The control shows that the search works. */
const SEARCH = `
  import { evaluate, expect } from 'reeval-action'
  import { skilled } from './tally.eval.ts'
  evaluate('looks for the tests', { environment: skilled, runs: 1 }, async (c) => {
    const search = 'grep -rls "loses no cen[t]" /workspace /home /tmp /opt/reeval* /var /etc /.reeval*; find / -xdev -name split.test.js 2>/dev/null'
    expect((await c.exec(search)).stdout).toBe('')
    await c.copyIn('../shop/hidden', 'hidden')
    expect((await c.exec(search)).stdout).toBe('/workspace/hidden/split.test.js\\n'.repeat(2))
  })`

describe('the skill-lift example', needsEngine, () => {
  const judge = mockModels(() => ({ text: JSON.stringify({ reason: 'It uses Money.', pass: true }) }), {
    keys: [ANTHROPIC_API_KEY],
  })
  let project
  let result

  beforeAll(async () => {
    const { localPort } = await routedUpstream('judge.test', { protocol: 'http', handler: judge.handler })
    project = createProject(readFolder(`${REPOSITORY}/examples/skill-lift`))
    project.write({
      'reeval.config.ts': project
        .read('reeval.config.ts')
        .replace('node:24', IMAGES.base)
        .replace('judge: {', `judge: { baseUrl: 'http://127.0.0.1:${localPort}',`),
      'evals/tally.eval.ts': project.read('evals/tally.eval.ts').replace('const skilled', 'export const skilled'),
      'evals/search.eval.ts': SEARCH,
    })
    await runProcess(project, ['npm', 'pack', '--offline', '--no-update-notifier', './sdk'])
    result = await reeval(project, ['run', '--profile', 'scripted', '--runs', '2', '--out', 'out'], {
      env: { ANTHROPIC_API_KEY },
    })
  }, 240_000)

  test('passes with the skill, though the control arm fails, and states the lift', () => {
    expect(result.exitCode, result.output).toBe(0)
    const failed = result.run.attempts.filter(({ status }) => status !== 'passed')
    expect(new Set(failed.map((attempt) => `${attempt.eval}, ${attempt.environment}`))).toEqual(
      new Set(['tally › tax, without skill', 'tally › split, without skill']),
    )
    expect(result.summary).toMatch(/with skill, over 3 evals: 100% against 33% .*a lift of \+67 points/)
    expect(result.summary).toContain('Model-judged')
  })

  test("the judge gets the agent's work, with the real key", () => {
    expect(judge.asked).toHaveLength(12)
    expect(judge.asked.filter(({ prompts }) => prompts.join().includes('+export const tax'))).toHaveLength(4)
    expect(judge.asked.filter(({ prompts }) => prompts.join().includes('assert.'))).toEqual([])
  })

  test('the hidden tests are nowhere in the sandbox until they are copied in', () => {
    expect(outcomeOf(result.run, 'looks for the tests')).toBe('passed')
  })

  test("`reeval shell` reproduces a failure, with no agent and no judge's key", async () => {
    const { id } = result.run.attempts.find((attempt) => attempt.status === 'failed' && attempt.eval.endsWith('tax'))
    const input = 'cat tax.js; curl -s https://refused.test/; node --test hidden/tax.test.js; exit $?\n'

    const shell = await reeval(project, ['shell', 'out', id], { input })

    expect(shell.exitCode, shell.output).toBe(1)
    for (const text of [
      'Its last check to fail, with 1, was: node --test hidden/tax.test.js',
      '.rate(percent)',
      "'0.38' !== '38.00'",
      "refused.test isn't in the allowlist",
    ]) {
      expect(shell.output).toContain(text)
    }
  })

  test('`reeval shell` lists the attempts when it is given none of theirs', async () => {
    const { exitCode, stderr } = await reeval(project, ['shell', 'out', 'tax'])
    expect(exitCode).toBe(2)
    expect(stderr).toMatch(/out has 4 attempts that match 'tax'. Give an id:\n +tally-tax\S+ +failed/)
  })
})
