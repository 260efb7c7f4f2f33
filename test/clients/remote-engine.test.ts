import { createHash, randomBytes } from 'node:crypto'
import { connect, createServer } from 'node:net'
import { pipeline } from 'node:stream'
import { beforeAll, describe, expect, test } from 'vitest'
import { containersOf, IMAGES, listen, needs, program, routedUpstream } from '../support'
import { demanding } from '../support/mirrors'
import { CUT_OUTCOMES, curlEach, dyingUpstreams, outcomesIn } from './aborts'
import { brokering, KEY, type Played, play } from './driving'

const BULK = randomBytes(48 * 1024 * 1024)
const sha256 = (data: Buffer) => createHash('sha256').update(data).digest('hex')
const CURL = 'curl -sS -u "me:$KEY"'

/** To the product, an engine behind TCP is one that cannot see the runner's files. */
async function engineOverTcp() {
  const path = program('engine').replace('unix://', '')
  const forwarder = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    pipeline(client, connect({ path, allowHalfOpen: true }), client, () => {})
  })
  return `tcp://127.0.0.1:${(await listen(forwarder)).port}`
}

describe('an engine that does not share our files', needs('labHosts', 'baseImage', 'muslImage', 'node24'), () => {
  let played: Played

  beforeAll(async () => {
    const api = await routedUpstream('api.lab.test', {
      handler: demanding(KEY, ({ url, bytes }, response) =>
        response.end({ '/bulk': BULK, '/sum': sha256(bytes) }[url] ?? 'ok'),
      ),
    })
    const { environment, secrets } = brokering(api)
    const scenes = {
      remote: {
        environment: { ...environment, workspace: '../shop', prepare: ['echo prepared > made.txt'] },
        secrets,
        steps: {
          mounts: 'grep -c /.reeval/private /proc/mounts || true',
          layer: 'cat shop.txt made.txt',
          proxied: `${CURL} ${api.url}`,
          // The system's bundle, which gets this attempt's CA only if the prepared image kept none.
          system: `${CURL} --cacert /etc/ssl/certs/ca-certificates.crt --capath /nonexistent ${api.url}`,
          captured: `${CURL} --noproxy '*' ${api.url}`,
          bulk: `${CURL} ${api.url}/bulk -o /tmp/bulk && sha256sum < /tmp/bulk && ${CURL} -T /tmp/bulk ${api.url}/sum`,
          stalled: `${CURL} ${api.url}/bulk | { head -c1 >/dev/null; ${CURL} ${api.url}; } 2>&1`,
          many: `${CURL} --http1.1 --parallel --parallel-immediate --no-progress-meter '${api.url}/[1-100]'`,
        },
      },
      dying: { ...(await dyingUpstreams()), steps: { curl: curlEach('--http1.1') } },
      nodeless: { image: IMAGES.musl, steps: {} },
    }
    played = await play(scenes, {
      files: { 'shop/shop.txt': 'shop\n' },
      env: { DOCKER_HOST: await engineOverTcp() },
      node: program('node24'),
    })
  }, 300_000)

  test('gets the workspace and the prepared layer, with nothing mounted', () => {
    expect(played.outputOf('remote', 'mounts')).toBe('0')
    expect(played.outputOf('remote', 'layer')).toBe('shop\nprepared')
  })

  test('brokers, through the proxy and by a captured name', () => {
    expect(played.outputOf('remote', 'proxied')).toBe('ok')
    expect(played.outputOf('remote', 'system')).toBe('ok')
    expect(played.outputOf('remote', 'captured')).toBe('ok')
  })

  test('carries bulk both ways, many connections at once, and one beside a stalled reader', () => {
    expect(played.outputOf('remote', 'bulk')).toBe(`${sha256(BULK)}  -\n${sha256(BULK)}`)
    expect(played.outputOf('remote', 'many')).toBe('ok'.repeat(100))
    expect(played.outputOf('remote', 'stalled')).toBe('ok')
  })

  test('tells an abort from an end', () => {
    expect(outcomesIn(played.outputOf('dying', 'curl'))).toEqual(CUT_OUTCOMES)
  })

  test('says why an image with no Node cannot run there, and leaves no container', async () => {
    expect(played.attempt('nodeless')).toMatchObject({
      status: 'error',
      tries: 1,
      message: expect.stringMatching(/cannot mount the runner's Node.*needs its own/),
    })
    expect(await containersOf(played.project)).toEqual([])
  })
})
