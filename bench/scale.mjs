// How the commands' time grows with ten times the evals, attempts or events. Start-up is counted on both sides.
import { rmSync } from 'node:fs'
import { interleaved, milliseconds, row, support } from './comparing.mjs'

const { createProject, reeval, startReeval } = support
const ROUNDS = 1
const SHARDS = 2
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))

/** Each sixteenth eval fails, and each file holds fifty. */
function projectOf(evals, runs = 1) {
  const declare = (at) => `evaluate('task ${at}', { runs: ${runs} }, async (c) => {
    await c.send('echo ${at} > answer')
    expect(${at % 16}).not.toBe(15)
  })`
  const files = times(Math.ceil(evals / 50), (file) => [
    `evals/${file}.eval.ts`,
    `import { evaluate, expect } from 'reeval-action'
    ${times(Math.min(50, evals - file * 50), (at) => declare(file * 50 + at)).join('\n')}`,
  ])
  return createProject({
    'reeval.config.ts': `import { commandHarness, defineConfig, fakeSandbox } from 'reeval-action'
      export default defineConfig({ sandbox: fakeSandbox(), harness: commandHarness({ command: 'sh' }) })`,
    ...Object.fromEntries(files),
  })
}

/** Shards made of copies of one real attempt, each with a host and a failure of its own. */
function shardsOf(real, { cells: cellCount, runs, events }) {
  const { run, files } = real
  const [model] = run.attempts
  const cells = times(cellCount, (at) => ({ ...run.cells[0], id: `c${at}`, eval: `task ${at}`, runs }))
  const attempts = times(cellCount * runs, (at) => {
    const [cell, number] = [cells[Math.floor(at / runs)], (at % runs) + 1]
    const contacted = [{ host: `host-${at}.acme.test`, port: 443, sent: 900, received: 40_000, count: 1 }]
    const outcome = at % 4 === 0 && { status: 'failed', message: `expected ${at} to be 0` }
    const names = { id: `${cell.id}-${number}`, cell: cell.id, eval: cell.eval, run: number }
    return { ...model, ...names, ...outcome, egress: { ...model.egress, contacted } }
  })
  const project = createProject({ 'baseline/run.json': JSON.stringify({ ...run, cells, attempts: attempts.slice(1) }) })
  for (let index = 1; index <= SHARDS; index++) {
    const own = attempts.filter((_, at) => at % SHARDS === index - 1)
    const shard = { ...run, shard: { index, total: SHARDS }, assigned: own.map(({ id }) => id), cells, attempts: own }
    const lines = times(events / SHARDS, (at) => `${JSON.stringify(eventOf(own[at % own.length], at))}\n`)
    project.write({
      [`shards/${index}/run.json`]: JSON.stringify(shard),
      [`shards/${index}/events.jsonl`]: lines.join(''),
    })
    for (const { id } of own) {
      for (const name of ['transcript.json', 'diff.patch']) {
        project.write({ [`shards/${index}/attempts/${id}/${name}`]: files[`attempts/${model.id}/${name}`] })
      }
    }
  }
  return project
}

function eventOf({ id, startedAt, egress }, at) {
  const [{ host }] = egress.contacted
  const ruling = { phase: 'agent', stage: 'egress', verdict: 'allow', reason: "egress is 'proxy'" }
  const request = { method: 'GET', egress_host: host, egress_port: 443, egress_url: `https://${host}/items/${at}` }
  return { time: startedAt, attempt: id, ...ruling, ...request, status: 200, sent: 0, received: at, duration_ms: 12 }
}

/** Throws unless the command got as far as judging its gates. */
function command(...args) {
  return (project) => {
    rmSync(project.path('out'), { recursive: true, force: true })
    return milliseconds(async () => {
      const { exitCode, output } = await reeval(project, args)
      if (exitCode !== 0 && exitCode !== 1) throw new Error(`reeval ${args[0]} exited with ${exitCode}:\n${output}`)
    })
  }
}

/** The studio prints its address once the page is made. */
async function report(project) {
  const { child, waitForOutput, finished } = startReeval(project, ['studio', 'out'])
  const took = await milliseconds(() => waitForOutput('Ctrl+C'))
  child.kill()
  await finished
  return took
}

async function compare(measure, time, [large, small], peerName) {
  const medians = await interleaved(ROUNDS, [() => time(large), () => time(small)])
  return row(measure, medians, { peerName, unit: 'ms', target: '≤ 12' })
}

export async function measure() {
  const run = command('run', '--out', 'out')
  const merge = command('merge', 'shards', '--out', 'out', '--baseline', 'baseline')
  const real = await reeval(projectOf(1), ['run'])
  const sizes = (make) => [make(10), make(1)]
  const manyAttempts = sizes((scale) => shardsOf(real, { cells: 100 * scale, runs: 2, events: 200 * scale }))
  const manyEvents = sizes((scale) => shardsOf(real, { cells: 10, runs: 2, events: 20_000 * scale }))
  const merged = '`merge`, with its summary and report, of'
  return [
    await compare(
      '`plan` of 2,000 evals',
      command('plan'),
      sizes((scale) => projectOf(200 * scale)),
      '200 evals',
    ),
    await compare(
      '`run` of 50 evals, under fakeSandbox()',
      run,
      sizes((scale) => projectOf(5 * scale)),
      '5 evals',
    ),
    await compare(
      '`run` of one eval 50 times',
      run,
      sizes((scale) => projectOf(1, 5 * scale)),
      '5 times',
    ),
    await compare(`${merged} 2,000 attempts`, merge, manyAttempts, '200 attempts'),
    await compare(`${merged} 200,000 events`, merge, manyEvents, '20,000 events'),
    await compare('The report alone, of 2,000 attempts', report, manyAttempts, '200 attempts'),
    await compare('The report alone, of 200,000 events', report, manyEvents, '20,000 events'),
  ]
}
