import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { KEYS, projectWith } from '../agents/project'
import { standInPackage, startRegistry } from '../agents/registry'
import { IMAGES, needs, reeval, startImageRegistry, temporaryFolder } from '../support'
import { workflowRun } from './suite'

const NEEDS = needs('node24', 'privateEngine', 'labHosts', 'bareImage')
const version = '0.0.1'

test('the agent is fetched, and cached layers are downloaded, while the image is pulled', NEEDS, async () => {
  const images = await startImageRegistry(IMAGES.bare)
  const program = `vendor/${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-unknown-linux-musl/bin/codex`
  const npm = await startRegistry([
    await standInPackage('@openai/codex', `${version}-linux-${process.arch}`, { [program]: '#!/bin/sh' }),
  ])
  const project = projectWith(
    `const options = { harness: codex({ version: '${version}' }), sandbox: docker({ image: '${images.image}' }) }
    const environment = { prepare: ['cat /proc/sys/kernel/random/uuid > stamp'] }
    evaluate('a', { ...options, environment }, async (c) => console.log('stamp', await c.readFile('stamp')))`,
    { '.npmrc': npm.npmrc },
  )
  const env = { ...KEYS, RUNNER_TEMP: temporaryFolder('runner') }
  const { job, service } = await workflowRun(project, { env, hosts: [npm], inputs: { baseline: 'none' } })
  const lookups = () => service.calls.filter((call) => call === 'GetCacheEntryDownloadURL').length
  const downloads = () => readdirSync(join(env.RUNNER_TEMP, 'reeval-images'))

  /** A job whose pull gets no answer until `hasBegun` holds. */
  async function jobWith(hasBegun: () => boolean) {
    const waiting = vi.waitUntil(hasBegun, { timeout: 20_000 }).catch(() => false)
    images.beforeAnswer = () => waiting
    const [before, asked] = [lookups(), npm.requests.length]
    const { exitCode, log, records } = await job()
    expect([exitCode, await waiting], log).toEqual([0, true])
    const stamp = /stamp ([\w-]{36})/.exec(JSON.stringify(records.files))?.[1]
    return { stamp, lookups: lookups() - before, hasFetched: npm.requests.length > asked }
  }

  const cold = await jobWith(() => npm.requests.length > 0)
  expect(npm.requests.filter(({ url }) => url.endsWith('.tgz'))).toHaveLength(1)
  expect(await jobWith(() => true)).toEqual({ stamp: cold.stamp, lookups: 0, hasFetched: false })

  await images.forget()
  expect(await jobWith(() => downloads().length === 2)).toEqual({ stamp: cold.stamp, lookups: 2, hasFetched: false })

  // Entries that were made on the tag's earlier image must not be used.
  await images.forget()
  images.push()
  const moved = await jobWith(() => downloads().length === 2)
  expect(moved.stamp).not.toBe(cold.stamp)
  expect(service.caches()).toHaveLength(4)
  expect(downloads()).toEqual([])
})

test('a pull that fails is reported as such, whatever became of the fetch beside it', NEEDS, async () => {
  const { image } = await startImageRegistry(IMAGES.bare)
  const npm = await startRegistry([])
  const project = projectWith(
    `evaluate('a', { harness: codex({ version: '${version}' }), sandbox: docker({ image: '${image}:none' }) }, () => {})`,
    { '.npmrc': npm.npmrc },
  )

  const { run, output } = await reeval(project, ['run'], { env: KEYS, hosts: [npm] })

  expect(run.attempts, output).toMatchObject([{ status: 'error', message: expect.stringContaining('failed to pull') }])
})
