import { randomUUID } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { afterThisFile, IMAGES, needs, removeImagesLabelled, scriptedProject, temporaryFolder } from '../support'
import { workflowRun } from './suite'

const KEYS = { PAY_KEY: 'real-pay-key-4711', REGISTRY_KEY: 'real-registry-key-4712' }

/** A project whose images are its own, and jobs that each start on a runner that has none of them. */
async function onFreshRunners(evals: string) {
  const label = `cache-test=${randomUUID()}`
  const project = scriptedProject(evals, {
    sandbox: `docker({ dockerfile: 'image/Dockerfile' })`,
    files: { 'image/Dockerfile': `FROM ${IMAGES.bare}\nLABEL ${label}\nRUN cat /proc/sys/kernel/random/uuid > /built` },
  })
  const forgetImages = () => removeImagesLabelled(label)
  afterThisFile(forgetImages)
  // Hosted runners all have this folder at one path, and the cache goes by that.
  const { job, service } = await workflowRun(project, { env: { ...KEYS, RUNNER_TEMP: temporaryFolder('runner') } })
  return { service, job: (env = {}) => forgetImages().then(() => job({ baseline: 'none' }, env)) }
}

/** Each making of an image stamps it anew, so equal stamps show that nothing was made. */
const stamped = (name: string, env = '{}') => `
  evaluate('${name}', { environment: defineEnvironment('${name}', {
    env: ${env},
    prepare: ['env > env.txt; cat /proc/sys/kernel/random/uuid > prepared; echo made-for-$(echo ${name}) > name'],
  }) }, async (c) => console.log('stamps of ${name}:', (await c.exec('echo $(cat /built prepared)')).stdout))`

const stampsIn = ({ records, log }, name: string) => {
  const found = new RegExp(`stamps of ${name}: ([\\w-]{36}) ([\\w-]{36})`).exec(JSON.stringify(records.files))
  if (!found) throw new Error(`No stamps of ${name}:\n${log}`)
  return { built: found[1], prepared: found[2] }
}

describe.concurrent('the image cache', needs('node24', 'engine', 'bareImage'), () => {
  test('spares a warm job all building, and holds no secret, no CA key and no image that a secret helped make', async () => {
    const { job, service } = await onFreshRunners(
      stamped('open', `{ PAY: secret.fromEnv('PAY_KEY'), B: secret.fromEnv('PAY_KEY', { hosts: ['api.pay.test'] }) }`) +
        stamped('private', `{ KEY: secret.fromEnv('REGISTRY_KEY', { hosts: ['registry.test'], to: 'prepare' }) }`),
    )

    const cold = await job()
    const saved = service.caches()
    const warm = await job()

    expect([cold.exitCode, warm.exitCode], cold.log + warm.log).toEqual([0, 0])
    expect(stampsIn(warm, 'open')).toEqual(stampsIn(cold, 'open'))
    expect(warm.records.run.preparations).toMatchObject([{ environment: 'private' }])
    expect(stampsIn(warm, 'private').prepared).not.toBe(stampsIn(cold, 'private').prepared)
    expect(service.calls.filter((call) => call === 'CreateCacheEntry')).toHaveLength(saved.length)
    const contents = saved.map(({ text }) => text).join('')
    expect(contents.includes('made-for-open')).toBe(true)
    // Only the Dockerfile's own entry has the image below it.
    expect(saved.length).toBeGreaterThan(1)
    expect(saved.filter(({ text }) => text.includes('BusyBox v'))).toHaveLength(1)
    const barred = [...Object.values(KEYS), 'made-for-private', 'PRIVATE KEY', 'reeval_secret_']
    expect(barred.filter((text) => contents.includes(text))).toEqual([])
  })

  test('costs only time when an entry is damaged or the service is down', async () => {
    const { job, service } = await onFreshRunners(stamped('open'))
    const cold = await job()

    for (const { blob } of service.stored.caches) blob.bytes = blob.bytes.subarray(0, blob.bytes.length / 2)
    const damaged = await job()
    for (const method of ['GetCacheEntryDownloadURL', 'CreateCacheEntry']) service.refused.add(method)
    const down = await job()

    for (const each of [cold, damaged, down]) expect(each.outputs.result, each.log).toBe('passed')
    expect(new Set([cold, damaged, down].map((each) => stampsIn(each, 'open').prepared)).size).toBe(3)
  })
})
