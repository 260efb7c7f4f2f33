// test/fixtures/run-v1 is a real run, as version 1 wrote it. If this fails, mend the reader: never the fixture.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { createProject, REPOSITORY, readFolder, reeval, startReeval } from '../support'
import { scriptedProject } from '../support/scripted'

const STORED = join(REPOSITORY, 'test/fixtures/run-v1')
const stored = JSON.parse(readFileSync(join(STORED, 'run.json'), 'utf8'))

describe.concurrent('a stored run of version 1', () => {
  test('is merged, with nothing lost', async () => {
    const merged = await reeval(createProject(), ['merge', STORED, '--out', 'out'])
    expect(merged.exitCode, merged.output).toBe(1)
    const { result, cells, attempts, preparations } = stored
    expect(merged.run).toMatchObject({ result, cells, attempts, preparations })
    expect(merged.events).toHaveLength(readFolder(STORED)['events.jsonl'].trim().split('\n').length)
  })

  test('is shown by the studio', async () => {
    const { child, waitForOutput, finished } = startReeval(createProject(), ['studio', STORED])
    let printed = ''
    child.stdout.on('data', (text) => (printed += text))
    await waitForOutput('Ctrl+C')
    const page = await (await fetch(/http:\S+/.exec(printed)[0])).text()
    child.kill()
    await finished
    for (const text of ['grep ok answer', 'diff --git a/answer', '/v1/charges?limit=', '"baseline":']) {
      expect(page).toContain(text)
    }
    expect(page).not.toContain('missing or damaged')
  })

  test('has its events printed', async () => {
    const { stdout } = await reeval(createProject(), ['events', STORED, '--verdict', 'deny'])
    expect(stdout).toMatch(/^\[uploads#1 sh\] .* CONNECT paste.example:443 → 403 .*\n$/)
  })

  test('serves as a baseline, for the same cells', async () => {
    const project = scriptedProject('', {
      sandbox: 'fakeSandbox()',
      files: {
        'evals/shop.eval.ts': `import { defineEnvironment, evaluate } from 'reeval-action'
          evaluate('uploads', { environment: defineEnvironment('shop', {}) }, async () => {})`,
      },
    })
    const { run, exitCode, output } = await reeval(project, ['run', '--baseline', STORED])
    expect(exitCode, output).toBe(0)
    expect(run.baseline).toMatchObject({ id: stored.id, cells: [{ passed: 0, judged: 1 }] })
  })
})

test.concurrent('a run of a newer version gets a clear message from each command', async () => {
  const project = scriptedProject(`evaluate('passes', async () => {})`, {
    sandbox: 'fakeSandbox()',
    files: { 'newer/run.json': JSON.stringify({ ...stored, schemaVersion: 2 }) },
  })
  for (const call of ['merge newer --out out', 'studio newer', 'events newer', 'run --baseline newer']) {
    const { exitCode, stderr } = await reeval(project, call.split(' '))
    expect([exitCode, stderr], call).toEqual([2, expect.stringMatching(/schemaVersion 2.*Update reeval-action/)])
  }
})
