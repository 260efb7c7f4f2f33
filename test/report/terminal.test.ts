import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { describe, expect, test } from 'vitest'
import { renderPlan } from '../../src/report/terminal/plan.js'
import { policy, runOf } from '../records/samples.js'
import { needs, program, REPOSITORY, reeval, runProcess, startProcess } from '../support'
import { scriptedProject } from '../support/scripted'
import { readLog } from '../support/workflow-commands'

const COMMAND = [process.execPath, join(REPOSITORY, 'dist/reeval.js')]
// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches colours
const COLOUR = /\x1b\[[\d;]*m/
const ERASE_LINE = '\x1b[2K'

const project = () =>
  scriptedProject(
    `import { existsSync } from 'node:fs'
    evaluate('is refused', async (c) => {
      await c.send('curl -s http://127.0.0.2:9/ --noproxy ""')
      console.log('::error::forged\\n\\x1b[2Jx ##[error]forged')
      expect('::warning::sum').toBe(4)
    })
    evaluate('waits', async () => { while (!existsSync('go')) await new Promise((done) => setTimeout(done, 20)) })`,
    { sandbox: 'fakeSandbox()' },
  )

describe.concurrent('a run', () => {
  test('in CI prints plain lines, and ends with the assertion, its line, the last refusals and the rerun', async () => {
    const evals = project()
    evals.write({ go: '' })
    const { output, exitCode } = await reeval(evals, ['run'], { env: { CI: 'true', NO_COLOR: '1' } })
    expect(exitCode, output).toBe(1)
    expect(output).not.toContain('\x1b')
    expect(readLog(output).commands).toEqual([])
    expect(output).toMatch(/^\d\/2 ✓ waits#1 sh \(.+\) passed$/m)
    expect(output).toMatch(
      /✗ is refused \(failed\)\n {2}evals\/main.eval.ts:6\n {4}expected '::warning::sum' to be 4.*\n {4}refused 127.0.0.2:9: .+\n {2}rerun: reeval run 'evals\/main.eval.ts › is refused' --harness sh\n {2}debug: reeval shell .reeval\/runs\/\S+ is-refused-\w+-1\n/,
    )
    expect(output).toMatch(
      /\nEvals failed: 1 passed, 1 failed · .+\n {2}is refused: 0 of 1 passed, below its gate of 100%.\n$/,
    )
  })

  test.for([
    ['in colour', {}],
    ['without colour under NO_COLOR', { NO_COLOR: '1' }],
  ])('on a terminal shows live progress %s, and clears it', needs('script'), async ([, env]) => {
    const evals = project()
    const onTerminal = [program('script'), '-qefc', `stty cols 100 rows 40; '${COMMAND.join("' '")}' run`, '/dev/null']
    const { waitForOutput, finished } = startProcess(evals, onTerminal, { env: { TERM: 'xterm', ...env } })
    await waitForOutput('1 of 2 done · 1 failed')
    await waitForOutput(/[⠋-⠿]\S* waits#1 sh/)
    evals.write({ go: '' })
    const { output, exitCode } = await finished
    expect(exitCode, output).toBe(1)
    expect(COLOUR.test(output)).toBe(!('NO_COLOR' in env))
    expect(output).not.toContain('\x1b[2J')
    const end = stripVTControlCharacters(output.slice(output.lastIndexOf(ERASE_LINE)))
    expect(end).toContain('Evals failed')
    expect(end).not.toContain('of 2 done')
  })

  test('that cannot write its report exits with 3, keeps its attempts, and can be resumed', async () => {
    const evals = scriptedProject(
      `evaluate('passes', { runs: 3 }, async (c) => { for (let n = 0; n < 6; n++) await c.exec('seq 18000') })`,
      { sandbox: 'fakeSandbox()' },
    )
    // A limit on file size stands in for a disk that fills at the largest file.
    const limited = await runProcess(evals, [
      'sh',
      '-c',
      'ulimit -f 2000; exec "$@"',
      '-',
      ...COMMAND,
      'run',
      '--out',
      'out',
    ])
    expect(limited.exitCode, limited.output).toBe(3)
    expect(limited.stderr).toContain('Cannot write out/report.html')
    expect(JSON.parse(evals.read('out/run.json')).result).toBe('incomplete')
    const resumed = await reeval(evals, ['run', '--resume', 'out'])
    expect([resumed.exitCode, resumed.run.attempts.length], resumed.output).toEqual([0, 3])
    expect(resumed.output).not.toContain('passes#1')
    expect(Object.keys(resumed.files).filter((name) => /report/.test(name))).toEqual(['report.html'])
  })
})

describe('the plan', () => {
  const secrets = [{ name: 'KEY', brokered: true, hosts: ['api.test'], to: 'all' as const }]
  const plan = runOf(
    [
      ['PP', { secrets }],
      ['DDD', { skip: true }],
    ],
    {
      policies: {
        p: policy({ mode: 'allowlist', allow: ['pypi.org'], automatic: [{ entry: 'api.test', source: 'secret' }] }),
      },
      budget: { attempts: 2 },
      judge: { model: 'acme/judge', key: 'JUDGE_KEY', host: 'judge.test' },
    },
  )
  const linesAt = (width: number) => stripVTControlCharacters(renderPlan(plan, width)).split('\n')

  test('has a row for each eval, the judge, and totals in which a skipped eval costs nothing', () => {
    expect(linesAt(Infinity).filter(Boolean)).toEqual([
      'evals/a.eval.ts › eval a  shop × sh × 2 runs  brokered: KEY → api.test · egress: allow pypi.org + auto: api.test',
      'evals/a.eval.ts › eval b  shop × sh × 3 runs  skipped',
      'judge: acme/judge · JUDGE_KEY → judge.test, called from the host',
      '2 evals, 2 cells, 5 attempts · 3 skipped · budget: 2 attempts',
    ])
  })

  test('puts the notes below their row in a narrow terminal', () => {
    expect(linesAt(80)[1]).toBe('    brokered: KEY → api.test · egress: allow pypi.org + auto: api.test')
    expect(linesAt(60).slice(1, 3)).toEqual([
      '    brokered: KEY → api.test',
      '    egress: allow pypi.org + auto: api.test',
    ])
  })
})
