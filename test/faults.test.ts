// Whatever stops a run, its finished attempts stay readable, and it is never green by mistake.
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { pipeline } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import {
  afterThisFile,
  attemptOf,
  containersOf,
  dockerCli,
  needsEngine,
  outcomeOf,
  reeval,
  scriptedProject,
  startReeval,
  temporaryFolder,
} from './support'
import { holdingUpstream, killAndResume } from './support/faults'

/** A way to the engine that the test can cut. The engine itself is shared with other tests. */
async function lineToEngine() {
  const path = `${temporaryFolder('engine')}/docker.sock`
  const sockets = new Set()
  const server = createServer({ allowHalfOpen: true }, (client) => {
    sockets.add(client)
    pipeline(
      client,
      connect({ path: process.env.DOCKER_HOST.replace('unix://', ''), allowHalfOpen: true }),
      client,
      () => {},
    )
  })
  const mend = () => once(server.listen(path), 'listening')
  const cut = () => {
    server.close()
    for (const socket of sockets) socket.destroy()
  }
  await mend()
  afterThisFile(cut)
  return { env: { DOCKER_HOST: `unix://${path}` }, cut, mend }
}

describe.concurrent('faults', needsEngine, () => {
  test('a run that is killed again and again is finished by --resume, with each attempt once', () =>
    killAndResume({ kills: 3, attempts: 16, seed: 10 }))

  test("the next run removes a killed run's containers and folder, and leaves a live run's alone", async () => {
    const [doomed, alive] = [await holdingUpstream(), await holdingUpstream()]
    const [killed, living] = [doomed, alive].map(({ evals }) => scriptedProject(evals))
    const [first, second] = [killed, living].map((project) => startReeval(project, ['run']))
    await Promise.all([doomed.reached, alive.reached])
    const [{ Mounts }] = JSON.parse(await dockerCli('inspect', ...(await containersOf(killed))))
    const socket = Mounts.find(({ Source }) => Source.endsWith('.sock')).Source
    expect(existsSync(socket)).toBe(true)
    first.child.kill('SIGKILL')
    await first.finished

    await reeval(scriptedProject(`evaluate('next', () => {})`), ['run'])

    expect(await containersOf(killed)).toEqual([])
    expect(existsSync(socket)).toBe(false)
    expect(await containersOf(living)).toHaveLength(1)
    alive.release()
    expect(attemptOf((await second.finished).run, 'waits')).toMatchObject({ status: 'passed', tries: 1 })
  })

  test('an attempt whose engine goes away and comes back is tried again', async () => {
    const [engine, held] = [await lineToEngine(), await holdingUpstream()]
    const project = scriptedProject(held.evals)
    const started = startReeval(project, ['run'], { env: engine.env })
    await held.reached

    engine.cut()
    await sleep(1500)
    await engine.mend()

    const { run, exitCode } = await started.finished
    expect(outcomeOf(run, 'waits')).toBe('passed')
    expect(attemptOf(run, 'waits').tries).toBeGreaterThan(1)
    expect(exitCode).toBe(0)
    expect(await containersOf(project)).toEqual([])
  })

  test('an engine that stays away is an error, even if the body catches it', async () => {
    const [engine, held] = [await lineToEngine(), await holdingUpstream()]
    const project = scriptedProject(held.evals.replace(/expect\((.*)\).toSucceed\(\)/, '$1.catch(() => {})'))
    const started = startReeval(project, ['run'], { env: engine.env })
    await held.reached

    engine.cut()

    const { run, exitCode } = await started.finished
    expect(outcomeOf(run, 'waits')).toMatch(/^error: The Docker engine failed to start a sandbox/)
    expect([exitCode, run.result]).toEqual([3, 'error'])
  })
})
