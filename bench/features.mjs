// What `c.grade`, a history, `regrade` and signing cost, each on a small and a large input.
import { randomBytes } from 'node:crypto'
import { rmSync } from 'node:fs'
import { interleaved, median, milliseconds, row, support } from './comparing.mjs'

const { program, reeval, routedUpstream, runAction, scriptedProject } = support

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))
const counted = (count) => count.toLocaleString('en')

function succeeded(result) {
  if (result.exitCode !== 0) throw new Error(`A benchmark run failed:\n${result.output ?? result.log}`)
  return result
}

const command = async (project, args, env) => succeeded(await reeval(project, args, { env, node: program('node24') }))

/** The two ways to start a run. */
const WAYS = {
  'the command': (project, baseline) => command(project, ['run', ...(baseline ? ['--baseline', baseline] : [])]),
  'the Action': async (project, baseline = 'none') => succeeded(await runAction(project, { inputs: { baseline } })),
}

const timed = (...sides) =>
  interleaved(
    3,
    sides.map((side) => () => milliseconds(side)),
  )

/** Eight attempts whose turn writes this many files of 2 KB. */
const writing = (files, checks) =>
  scriptedProject(`evaluate('writes', { runs: 8 }, async (c) => {
    await c.send('head -c ${files * 27 * 57} /dev/urandom | base64 | split -l 27 -a 4 - part-')
    const check = (machine) => expect(machine.exec('test $(ls | wc -l) = ${files}')).toSucceed()
    await ${checks}
  })`)

export async function grade() {
  const rows = []
  for (const files of [1, 3000]) {
    const [graded, inPlace] = [writing(files, 'c.grade(check)'), writing(files, 'check(c)')]
    for (const [name, run] of Object.entries(WAYS)) {
      const measure = `8 attempts with \`c.grade\` and a change of ${counted(files)} × 2 KB, through ${name}`
      const pair = await timed(
        () => run(graded),
        () => run(inPlace),
      )
      rows.push(row(measure, pair, { peerName: 'checked in place', unit: 'ms' }))
    }
  }
  return rows
}

export async function regrade() {
  const rows = []
  for (const files of [1, 3000]) {
    const project = writing(files, 'check(c)')
    await command(project, ['run', '--out', 'recorded'])
    const again = () => {
      rmSync(project.path('out'), { recursive: true, force: true })
      return command(project, ['regrade', 'recorded', '--out', 'out'])
    }
    const measure = `\`regrade\` of 8 attempts with a change of ${counted(files)} × 2 KB`
    const pair = await timed(again, () => command(project, ['run']))
    rows.push(row(measure, pair, { peerName: 'their run, whose agent is a script', unit: 'ms' }))
  }
  return rows
}

/** A real second run, whose one earlier run is copied to make 90. */
async function withLongHistory(cells) {
  const project = scriptedProject(times(cells, (at) => `evaluate('task ${at}', () => {})`).join('\n'), {
    sandbox: 'fakeSandbox()',
    config: "failOn: ['regression']",
  })
  await command(project, ['run', '--out', 'first'])
  const { run } = await command(project, ['run', '--out', 'long', '--baseline', 'first'])
  const copies = ([first]) => times(90, (at) => ({ ...first, id: `${first.id}-${at}` }))
  const { runs, cells: histories } = run.history
  const history = { runs: copies(runs), cells: histories.map((each) => ({ ...each, points: copies(each.points) })) }
  project.write({ 'long/run.json': JSON.stringify({ ...run, history }) })
  return project
}

export async function history() {
  const rows = []
  for (const cells of [5, 300]) {
    const project = await withLongHistory(cells)
    for (const [name, run] of Object.entries(WAYS)) {
      const measure = `${cells} empty evals with a history of 90 runs, through ${name}`
      const pair = await timed(
        () => run(project, 'long'),
        () => run(project, 'first'),
      )
      rows.push(row(measure, pair, { peerName: 'a history of one', unit: 'ms' }))
    }
  }
  return rows
}

export async function signing() {
  const handler = (_, response, incoming) => incoming.resume().once('end', () => response.end())
  const s3 = await routedUpstream('s3.aws.test', { streaming: true, handler })
  const signed = `--aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY -H x-amz-content-sha256:UNSIGNED-PAYLOAD`
  const loads = {
    '2,000 requests in a row': "'https://s3.aws.test/bucket/[1-2000]'",
    'An upload of 512 MiB': '-T /tmp/large https://s3.aws.test/bucket/large',
  }
  const calls = Object.values(loads).flatMap((load) =>
    [signed, '-H x-key:$KEY'].map((key) => `curl -fsS ${key} ${load}`),
  )
  const project = scriptedProject(`const hosts = ['s3.aws.test']
    const env = { ...secret.aws({ hosts, region: 'us-east-1' }), KEY: secret.fromEnv('KEY', { hosts }) }
    evaluate('calls', { runs: 5, environment: { env, routes: ${JSON.stringify(s3.routes)} } }, async (c) => {
      await c.exec('truncate -s 512M /tmp/large')
      for (const [at, call] of ${JSON.stringify(calls)}.entries()) {
        const began = performance.now()
        await expect(c.exec(call)).toSucceed()
        c.score(String(at), performance.now() - began)
      }
    })`)
  const value = (bytes) => randomBytes(bytes).toString('hex')
  const env = { KEY: value(20), AWS_ACCESS_KEY_ID: `AKIA${value(8).toUpperCase()}`, AWS_SECRET_ACCESS_KEY: value(20) }
  const runs = {
    'the command': (await command(project, ['run', '--concurrency', '1'], env)).run,
    'the Action': succeeded(await runAction(project, { env, inputs: { concurrency: 1 } })).records.run,
  }
  return Object.keys(loads).flatMap((load, at) =>
    Object.entries(runs).map(([name, { attempts }]) => {
      const pair = [2 * at, 2 * at + 1].map((call) => median(attempts.map(({ scores }) => scores[call])))
      return row(`${load}, signed for AWS, through ${name}`, pair, { peerName: 'with a brokered key', unit: 'ms' })
    }),
  )
}
