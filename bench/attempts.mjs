// Sandboxed attempts through dist/, against the same work done with the `docker` command and no gateway.
import { execFileSync } from 'node:child_process'
import { interleaved, median, milliseconds, row, support } from './comparing.mjs'

const { IMAGES, demanding, dockerCli, program, reeval, routedUpstream, runProcess, scriptedProject, startAction } =
  support

const ATTEMPTS = 40
const FILES = 50_000
const KEY = 'a-key-for-the-benchmark'
const env = { KEY }
/** Each sandbox starts a Node, and builds differ much in how long that takes. So the user's own is measured too. */
const NODES = [...new Set([program('node24'), process.env.BENCH_OWN_NODE])].map((node) => ({
  node,
  version: execFileSync(node, ['-p', 'parseInt(process.versions.node)'], { encoding: 'utf8' }).trim(),
}))

/** Each attempt has a brokered key and a policy, so it pays for the placeholder, the CA and the trust store. */
async function guarded(evals, more = '') {
  const api = await routedUpstream('api.test', { handler: demanding(KEY) })
  return `const environment = defineEnvironment('bench', {
    env: { KEY: secret.fromEnv('KEY', { hosts: ['api.test'] }) }, egress: 'deny-all', routes: ${JSON.stringify(api.routes)}, ${more}
  })\n${evals}`
}

function succeeded(result) {
  if (result.exitCode !== 0) throw new Error(`A benchmark run failed:\n${result.output ?? result.log}`)
  return result
}

const run = async (project, args = [], { node } = NODES[0]) =>
  succeeded(await reeval(project, ['run', ...args], { env, node }))

export async function attempts(concurrency) {
  const project = scriptedProject(
    await guarded(`evaluate('works', { environment, runs: ${ATTEMPTS} }, async (c) => {
      await c.send('echo done > /tmp/answer')
      for (let check = 0; check < 3; check++) await expect(c.exec('grep -q done /tmp/answer')).toSucceed()
    })`),
  )
  const bare = `set -e; id=$(docker run -d --network none ${IMAGES.base} sleep 600)
    echo 'echo done > /tmp/answer' | docker exec -i $id sh
    for check in 1 2 3; do docker exec $id sh -c 'grep -q done /tmp/answer'; done
    docker rm -f $id`
  const script = ['sh', '-c', `seq ${ATTEMPTS} | xargs -P ${concurrency} -n 1 sh -c "$0"`, bare]
  const [peer, ...ours] = await interleaved(3, [
    () => milliseconds(async () => succeeded(await runProcess(project, script))),
    ...NODES.map((node) => () => milliseconds(() => run(project, ['--concurrency', String(concurrency)], node))),
  ])
  const measure = `${ATTEMPTS} attempts of a turn and three checks, ${concurrency} at a time`
  const against = { peerName: 'bare `docker`', unit: 'ms', target: '≤ 0.5' }
  return NODES.map(({ version }, at) => row(`${measure}, on Node ${version}`, [ours[at], peer], against))
}

export async function wholeRun() {
  const project = scriptedProject(
    await guarded(`evaluate('works', { environment }, (c) => expect(c.exec('true')).toSucceed())`),
  )
  const service = await support.startResultsService()
  const action = async (more) =>
    succeeded(await (await startAction(project, { service, env: { ...env, ...more } })).finished)
  const sides = {
    'The Action on one trivial eval, with its upload and post step': () => action(),
    'The same as on a new hosted runner, with no compiled code kept': () =>
      action({ RUNNER_ENVIRONMENT: 'github-hosted', XDG_CACHE_HOME: support.temporaryFolder('cache') }),
    ...Object.fromEntries(
      NODES.map((node) => [`\`reeval run\` on that eval, on Node ${node.version}`, () => run(project, [], node)]),
    ),
  }
  const bare = () => dockerCli('run', '--rm', '--network', 'none', IMAGES.base, 'true')
  const [peer, ...ours] = await interleaved(
    9,
    [bare, ...Object.values(sides)].map((side) => () => milliseconds(side)),
  )
  const against = { peerName: '`docker run --rm true`', unit: 'ms', target: '≤ 4' }
  return Object.keys(sides).map((measure, at) => row(measure, [ours[at], peer], against))
}

export async function exec() {
  const project = scriptedProject(
    await guarded(`evaluate('works', { environment }, async (c) => {
      const began = performance.now()
      for (let count = 0; count < 200; count++) await c.exec('true')
      c.score('ms', (performance.now() - began) / 200)
    })`),
  )
  const id = await dockerCli('run', '--detach', '--network', 'none', IMAGES.base, 'sleep', '600')
  const bare = async () => {
    const times = []
    for (let count = 0; count < 11; count++) times.push(await milliseconds(() => dockerCli('exec', id, 'true')))
    return median(times)
  }
  const ours = async () => (await run(project)).run.attempts[0].scores.ms
  const times = await interleaved(3, [ours, bare]).finally(() => dockerCli('rm', '--force', id))
  return row("`c.exec('true')`", times, { peerName: '`docker exec`', unit: 'ms', target: '≤ 0.2' })
}

/** The time of one more attempt is the difference between a run of one and a run of nine. */
export async function workspace() {
  const evals = await guarded(
    `evaluate('edits', { environment }, async (c) => void (await c.send('echo more >> 0/0.js; echo new > new.js')))`,
    "workspace: '../tree'",
  )
  const eachAttempt = (count) => {
    const paths = Array.from({ length: count }, (_, at) => `tree/${at % 500}/${Math.floor(at / 500)}.js`)
    const files = Object.fromEntries(paths.map((path) => [path, `// ${path}\n`.repeat(20)]))
    const project = scriptedProject(evals, { files: { ...files, 'tree/.gitignore': 'dist/\n*.log\n' } })
    const timeOf = (runs) => milliseconds(() => run(project, ['--concurrency', '1', '--runs', String(runs)]))
    return async () => ((await timeOf(9)) - (await timeOf(1))) / 8
  }
  const [large, small] = await interleaved(3, [eachAttempt(FILES), eachAttempt(1)])
  const measure = 'Time that a workspace of 50,000 files adds to an attempt, with its diff'
  return row(measure, [large - small, 1000], { peerName: 'one second', unit: 'ms', target: '≤ 1' })
}
