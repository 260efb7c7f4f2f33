// Runs of a suite whose true pass rates are known, through the product's own queue and rule.
import { AUTO_RUNS } from '../../src/plan/options/runs.js'
import { ruleOf } from '../../src/report/history/reference.js'
import { AttemptQueue } from '../../src/run/queue.js'

const REFERENCE = [...Array(8).fill(0.98), ...Array(8).fill(0.9), 0.75, 0.75, 0.75, 0.5]
/** The default concurrency, and the sandboxes that start ahead. */
const AT_ONCE = 7
const AUTO = { runs: AUTO_RUNS.max, auto: { min: AUTO_RUNS.min, gated: false }, gate: 0 }

const oneFalls = (rates) => rates.with(8, 0.3)
const allFall = (rates) => rates.map((rate) => rate - 0.15)

/** `most` and `least` are the targets for the share of red runs. */
export const SCENARIOS = {
  Unchanged: { most: 0.05, attempts: 3.5 },
  'One cell falls from 90% to 30%': { change: oneFalls, least: 0.88 },
  'Every cell falls 15 points': { change: allFall, least: 0.85 },
  'Unchanged, with nights up to 5 points apart from the usual': { sway: 0.05, most: 0.1 },
  'Unchanged, 3 cells': { rates: [0.98, 0.9, 0.75], most: 0.05 },
  'Unchanged, 200 cells': { rates: Array(10).fill(REFERENCE).flat(), most: 0.05, share: 0.25 },
  'Unchanged, a history of one night': { nights: 1, most: 0.05 },
  'Unchanged, no history': { nights: 0, most: 0.05 },
  'Unchanged, 20 cells at 50%': { rates: Array(20).fill(0.5), most: 0.05, share: 0.25 },
  'Unchanged, on 3 shards': { shards: 3, most: 0.05 },
  'Every cell falls 15 points, on 3 shards': { shards: 3, change: allFall },
  'One eval is edited, and its rate stays': { edited: [8], most: 0.05 },
  'Every eval is edited, and the rates stay': { edited: [...REFERENCE.keys()], most: 0.05 },
  'One eval is edited, and falls from 90% to 30%': { edited: [8], change: oneFalls, least: 0.85 },
  'Unchanged, runs: 5': { cell: { runs: 5, gate: 0 }, most: 0.05 },
  'One cell falls from 90% to 30%, runs: 5': { cell: { runs: 5, gate: 0 }, change: oneFalls },
  'One cell falls from 90% to 30%, runs: 10': { cell: { runs: 10, gate: 0 }, change: oneFalls },
  'Every cell falls 15 points, runs: 5': { cell: { runs: 5, gate: 0 }, change: allFall },
}

/** Mulberry32. */
export function seeded(seed) {
  let state = seed
  return () => {
    state = (state + 0x6d2b79f5) | 0
    let bits = Math.imul(state ^ (state >>> 15), state | 1)
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61)
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32
  }
}

/** Each cell's outcomes, by its id. Failures take longer, so attempts end in another order than they began. */
export function attempt(rule, cells, passes, random, atOnce = AT_ONCE) {
  const planned = cells.flatMap((cell) => Array.from({ length: cell.runs }, (_, at) => ({ cell, run: at + 1 })))
  const queue = new AttemptQueue(rule, planned, () => undefined)
  const outcomes = new Map(cells.map(({ id }) => [id, []]))
  const running = []
  for (let now = 0; ; ) {
    while (running.length < atOnce) {
      const next = queue.next()
      if (!next) break
      const passed = passes(next)
      running.push({ next, passed, end: now + (0.5 + random()) * (passed ? 1 : 3) })
    }
    const first = running.sort((a, b) => b.end - a.end).pop()
    if (!first) return outcomes
    now = first.end
    outcomes.get(first.next.cell.id)[first.next.run - 1] = first.passed
    queue.ended(first.next, first.passed ? 'passed' : 'failed')
  }
}

function oneRun(
  { rates = REFERENCE, change = (same) => same, nights = 14, sway = 0, shards = 1, cell = AUTO, edited = [] },
  random,
) {
  const tonight = () => sway * (2 * random() - 1)
  const cells = rates.map((_, at) => ({
    ...cell,
    id: String(at),
    fingerprints: { code: edited.includes(at) ? 'new' : 'old' },
  }))
  const shifts = Array.from({ length: nights }, tonight)
  const pointsOf = (rate) =>
    shifts.map((shift, night) => {
      let passed = 0
      for (let run = 0; run < 5; run++) if (random() < rate + shift) passed++
      return { id: String(night), passed, total: 5 }
    })
  const history = { runs: [], cells: cells.map(({ id }) => ({ cell: id, code: 'old', points: pointsOf(rates[id]) })) }
  const rule = ruleOf({ cells, attempts: [], history, failOn: ['regression'] })

  const [now, shift] = [change(rates), tonight()]
  const results = Array.from({ length: shards }).flatMap((_, shard) => {
    const own = cells.filter((_, at) => at % shards === shard)
    const outcomes = attempt(rule, own, ({ cell }) => random() < now[cell.id] + shift, random)
    return own.map((cell) => ({ cell, outcomes: outcomes.get(cell.id) }))
  })
  const decisions = results.map(({ cell, outcomes }) => rule.decide(cell, outcomes))
  return {
    isRed:
      decisions.some(({ change, miss }) => change === 'worse' || miss) || rule.decideSuite(results).state === 'worse',
    attempts: results.reduce((sum, { outcomes }) => sum + outcomes.length, 0) / cells.length,
  }
}

/** The share of runs that were red, and the mean attempts for each cell. Each run has a history of its own. */
export function simulate(scenario, runs, seed) {
  const random = seeded(seed)
  const all = Array.from({ length: Math.ceil(runs * (scenario.share ?? 1)) }, () => oneRun(scenario, random))
  const mean = (read) => all.reduce((sum, run) => sum + read(run), 0) / all.length
  return { red: mean(({ isRed }) => Number(isRed)), attempts: mean(({ attempts }) => attempts) }
}
