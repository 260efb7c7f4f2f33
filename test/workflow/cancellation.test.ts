import { once } from 'node:events'
import { describe, expect, test } from 'vitest'
import { containersOf, IMAGES, needs, scriptedProject, startAction } from '../support'
import { startGitHub } from './github'
import { pullRequest } from './suite'

/** A job in which one attempt has ended and another is still in its container. */
async function startJob(inputs = {}) {
  const github = await startGitHub()
  const project = scriptedProject(
    `evaluate('ends', async (c) => { await c.send('echo done > result.txt') })
    evaluate('goes on', async (c) => { await c.exec('sleep 600') })`,
    { sandbox: `docker({ image: '${IMAGES.bare}' })` },
  )
  const job = await startAction(project, { event: pullRequest(), inputs, env: github.env })
  await job.waitForOutput(/(✓|passed).*ends/)
  await expect.poll(() => containersOf(project), { timeout: 60_000 }).not.toEqual([])
  return { ...job, project, github }
}

function expectFinishedAttemptIn({ artifact, summary, log }) {
  expect(artifact, log).toBeDefined()
  const run = JSON.parse(artifact['run.json'])
  expect(run).toMatchObject({ result: 'incomplete', attempts: [{ eval: 'ends', status: 'passed' }] })
  expect(artifact[`attempts/${run.attempts[0].id}/diff.patch`]).toContain('+done')
  expect(summary.match(/^## /gm)).toHaveLength(1)
}

describe.concurrent('a cancelled job', needs('node24', 'engine', 'bareImage'), () => {
  test('ends on SIGINT and SIGTERM with no container left, and its post step uploads what had ended', async () => {
    const { child, finished, project, github } = await startJob()

    child.kill('SIGINT')
    child.kill('SIGTERM')
    await once(child, 'exit')
    const left = await containersOf(project)
    const job = await finished

    expect(job.main).toMatchObject({ exitCode: 3, outputs: { result: 'incomplete', passed: '1' } })
    expect(left).toEqual([])
    expectFinishedAttemptIn(job)
    expect(job.summary).toContain('The run was cancelled.')
    expect(job.post?.exitCode).toBe(0)
    expect(github.comments).toEqual([])
  })

  test('is swept up and published by its post step after SIGKILL, under the name that a merge looks for', async () => {
    const { child, finished, project } = await startJob({ shard: '1/1' })

    child.kill('SIGKILL')
    const job = await finished

    expect(job.main.signal).toBe('SIGKILL')
    expect(await containersOf(project)).toEqual([])
    expectFinishedAttemptIn(job)
    expect(Object.keys(job.artifacts)).toEqual([expect.stringMatching(/^reeval-shard-1-of-1\./)])
    expect(job.post?.exitCode).toBe(0)
  })
})
