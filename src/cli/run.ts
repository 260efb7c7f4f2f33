import { parseShard } from '../plan/shards.js'
import { type Caller, cancellation } from '../run/caller.js'
import { type SelectionFlags, sessionFor } from './flags.js'

interface PlanFlags extends SelectionFlags {
  shard?: string
  json?: boolean
}

interface RunFlags extends PlanFlags {
  out?: string
  concurrency?: number
  baseline?: string
  resume?: string
  dryRun?: boolean
  verbose?: boolean
}

export async function planCommand(caller: Caller, filters: string[], flags: PlanFlags): Promise<number> {
  const shard = flags.shard === undefined ? undefined : parseShard(flags.shard)
  using session = await sessionFor(caller, filters, flags)
  const { printPlan } = await import('../run/plan.js')
  printPlan(session, shard, flags.json ? 'json' : 'text')
  return 0
}

export async function runCommand(caller: Caller, filters: string[], flags: RunFlags): Promise<number> {
  if (flags.dryRun) return planCommand(caller, filters, flags)
  const { out, resume, concurrency, verbose = false } = flags
  const shard = flags.shard === undefined ? undefined : parseShard(flags.shard)
  const [opened, { run }, { conclude, readBaseline }] = await Promise.all([
    sessionFor(caller, filters, flags),
    import('../run/run.js'),
    import('../run/conclusion.js'),
  ])
  using session = opened
  const baseline = await readBaseline(flags.baseline)
  const finished = await run(session, {
    out,
    resume,
    shard,
    concurrency,
    baseline,
    verbose,
    cancelled: cancellation(caller),
  })
  return conclude(caller, finished)
}
