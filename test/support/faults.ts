import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect } from 'vitest'
import { dockerCli } from './containers'
import { reeval, startReeval } from './reeval'
import { scriptedProject } from './scripted'
import { routedUpstream } from './upstream'

/** A mock that keeps the first request waiting until it is released, and an eval that sends it. */
export async function holdingUpstream() {
  let release
  const released = new Promise((resolve) => (release = resolve))
  const mock = await routedUpstream('hold.test', {
    protocol: 'http',
    async handler(_, response) {
      if (mock.requests.length === 1) await released
      response.end()
    },
  })
  const environment = `defineEnvironment('held', { routes: ${JSON.stringify(mock.routes)} })`
  const evals = `evaluate('waits', { environment: ${environment} }, (c) => expect(c.exec('curl -fsS http://hold.test/')).toSucceed())`
  return { evals, release, reached: once(mock.server, 'request') }
}

/** Kills a run at seeded moments, resumes it after each, and checks that nothing that had finished is lost or redone. */
export async function killAndResume({ kills, attempts, seed }) {
  const api = await routedUpstream('api.test', { protocol: 'http' })
  const project = scriptedProject(`
    const environment = defineEnvironment('api', { routes: ${JSON.stringify(api.routes)} })
    evaluate('calls', { environment, runs: ${attempts} }, async (c) => {
      await expect(c.send('curl -fsS http://api.test/ > answer; sleep 0.2')).toSucceed()
    })`)
  const moments = fc.sample(fc.tuple(fc.constantFrom('passed', 'attempts'), fc.nat(400)), {
    seed,
    numRuns: kills,
    unbiased: true,
  })
  const kept = new Map()
  const owners: string[] = []

  for (const [index, [after, delay]] of moments.entries()) {
    const started = startReeval(project, ['run', '--concurrency', '1', index ? '--resume' : '--out', 'out'])
    await started.waitForOutput(index ? after : 'passed')
    await sleep(delay)
    started.child.kill('SIGKILL')
    owners.push(`-${started.child.pid}`)
    expect((await started.finished).run.result).toBe('incomplete')
    for (const id of readdirSync(project.path('out/attempts')).filter((name) => /^[\w-]+$/.test(name))) {
      kept.set(id, kept.get(id) ?? JSON.parse(project.read(`out/attempts/${id}/attempt.json`)))
    }
  }
  const merged = await reeval(project, ['merge', 'out', '--out', 'merged'])
  const { run, events, exitCode } = await reeval(project, ['run', '--resume', 'out'])

  expect([merged.exitCode, merged.run.result, merged.run.attempts.length]).toEqual([3, 'incomplete', kept.size])
  expect([exitCode, run.result, new Set(run.attempts.map(({ id }) => id)).size]).toEqual([0, 'passed', attempts])
  expect(run.attempts).toEqual(expect.arrayContaining([...kept.values()]))
  expect(new Set(events.map(({ attempt }) => attempt)).size).toBe(attempts)
  const left = await dockerCli('ps', '--all', '--format', '{{.Label "reeval.owner"}}')
  expect(left.split('\n').filter((owner) => owners.some((pid) => owner.endsWith(pid)))).toEqual([])
}
