import { expect, test } from 'vitest'
import { joinPrivateEngine, stopPrivateEngine } from '../../scripts/lab/private-engine.mjs'
import { containersOf, needs, scriptedProject, startReeval } from '../support'

test('a run outlasts a restart of the engine', needs('privateEngine', 'baseImage'), async () => {
  const project = scriptedProject(`evaluate('sleeps', { runs: 24 }, (c) => expect(c.exec('sleep 1')).toSucceed())`)
  const started = startReeval(project, ['run'])
  await started.waitForOutput('passed')

  await stopPrivateEngine()
  await joinPrivateEngine({ keepUp: false })

  const { run, exitCode, output } = await started.finished
  expect(exitCode, output).toBe(0)
  expect(run.attempts.filter(({ status }) => status === 'passed')).toHaveLength(24)
  expect(run.attempts.some(({ tries }) => tries > 1)).toBe(true)
  expect(await containersOf(project)).toEqual([])
})
