import { createReadStream, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { createInterface } from 'node:readline'
import { expect, test } from 'vitest'
import { certificateFor, containersOf, listen, needs, program, scriptedProject, startReeval, testCa } from '../support'

const ATTEMPTS = Number(process.env.SOAK_ATTEMPTS ?? 1000)
const REQUESTS = 1000
const KEY = 'a-key-for-the-soak'

/** Counts what it is sent and what it answers. It keeps no request, as the usual mock would. */
async function countingUpstream() {
  const totals = { count: 0, sent: 0, received: 0 }
  const server = createServer(await certificateFor(['api.test']), (request, response) => {
    request.on('data', (chunk) => (totals.sent += chunk.length))
    request.on('end', () => {
      const body = 'x'.repeat(totals.count++ % 2000)
      totals.received += body.length
      response.writeHead(request.headers.authorization === KEY ? 200 : 401).end(body)
    })
  })
  const { port } = await listen(server)
  return { totals, routes: { 'api.test': { to: `127.0.0.1:${port}`, ca: testCa.file } } }
}

function usageOf(pid) {
  const [, kibibytes] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))
  return { mebibytes: Math.round(kibibytes / 1024), descriptors: readdirSync(`/proc/${pid}/fd`).length }
}

test(
  `${ATTEMPTS} attempts, 16 at a time, of ${REQUESTS} requests each`,
  needs('engine', 'baseImage', 'node24'),
  async () => {
    const api = await countingUpstream()
    const project = scriptedProject(`
    const environment = defineEnvironment('api', { env: { KEY: secret.fromEnv('KEY', { hosts: ['api.test'] }) }, routes: ${JSON.stringify(api.routes)} })
    evaluate('calls', { environment, runs: ${ATTEMPTS}, egress: 'deny-all' }, async (c) => {
      await expect(c.send('curl -fsS --fail-early -H "Authorization: $KEY" -d question "https://api.test/[1-${REQUESTS}]" > /dev/null')).toSucceed()
    })`)
    const started = startReeval(project, ['run', '--concurrency', '16'], { env: { KEY }, node: program('node24') })
    const samples = []
    for (let tenth = 1; tenth <= 9; tenth++) {
      await started.waitForOutput(`${(ATTEMPTS * tenth) / 10}/${ATTEMPTS} `)
      samples.push(usageOf(started.child.pid))
    }
    const { run, runDir, exitCode } = await started.finished

    const logged = { count: 0, sent: 0, received: 0 }
    const tallied = { ...logged }
    const add = (sum, { count = 1, sent, received }) =>
      Object.assign(sum, { count: sum.count + count, sent: sum.sent + sent, received: sum.received + received })
    for await (const line of createInterface(createReadStream(`${runDir}/events.jsonl`))) add(logged, JSON.parse(line))
    for (const { egress } of run.attempts) add(tallied, egress.contacted[0])
    console.table(samples)
    console.table({ upstream: api.totals, logged, tallied })

    expect([exitCode, api.totals.count]).toEqual([0, ATTEMPTS * REQUESTS])
    expect([logged, tallied]).toEqual([api.totals, api.totals])
    for (const key of ['mebibytes', 'descriptors']) {
      const [early, late] = [samples.slice(1, 4), samples.slice(-3)].map((some) =>
        Math.max(...some.map((sample) => sample[key])),
      )
      expect(late, key).toBeLessThan(early * 1.25)
    }
    expect(await containersOf(project)).toEqual([])
  },
)
