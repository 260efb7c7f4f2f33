import pc from 'picocolors'
import { UsageError } from '../failure/failure.js'
import type { Cell } from '../plan/plan.js'
import { titleOf } from '../plan/selection.js'
import type { Ruling } from '../policy/decision.js'
import {
  canonicalHost,
  type Destination,
  formatDestination,
  isAddress,
  parseDestination,
} from '../policy/destination.js'
import type { Policy } from '../policy/policy.js'
import { readEvents, readRun } from '../records/reader.js'
import { renderReplay, replayEvents } from '../report/replay.js'
import type { Caller } from '../run/caller.js'
import type { Session } from '../run/session.js'
import { type SelectionFlags, sessionFor } from './flags.js'

interface Flags extends SelectionFlags {
  eval?: string
  resolve?: string[]
  against?: string
}

const PAINT = { allow: pc.green, audit: pc.yellow, deny: pc.red }

export async function policyTestCommand(caller: Caller, targets: string[], flags: Flags): Promise<number> {
  if (!targets.length && !flags.against) {
    throw new UsageError('Give something to test: a destination such as api.example.com:443, or --against DIR.')
  }
  const destinations = targets.map(destinationOf)
  const addresses = suppliedAddresses(flags.resolve ?? [])
  using session = await sessionFor(caller, flags.eval === undefined ? [] : [flags.eval], flags)

  for (const [policy, cells] of destinations.length ? distinctPolicies(session) : []) {
    caller.log.line(pc.bold(headingOf(cells)))
    for (const destination of destinations) {
      const hints: string[] = []
      const decision = await policy.decide(destination, {
        isOwn: () => false,
        // Nothing is looked up: a name has the addresses that `--resolve` gives it.
        async resolve(name) {
          if (!addresses.has(name)) hints.push(`Its addresses could change this. Supply one with --resolve ${name}=IP.`)
          return addresses.get(name)
        },
      })
      caller.log.line(explain(formatDestination(destination), decision, [...decision.steps, ...hints]))
    }
  }
  if (flags.against) {
    // Only for its clear refusal of a folder that holds no run.
    await readRun(flags.against)
    const policies = new Map(session.plan.cells.map(({ id, policy }) => [id, policy]))
    caller.log.line(renderReplay(await replayEvents(readEvents(flags.against), (cell) => policies.get(cell))))
  }
  return 0
}

function destinationOf(target: string): Destination {
  const url = target.includes('://') && URL.canParse(target) ? new URL(target) : undefined
  const destination = parseDestination(url?.host ?? target.trim(), url?.protocol === 'http:' ? 80 : 443)
  if (destination) return destination
  throw new UsageError(
    `'${target}' is not a destination. Give one real host, host:port, address or URL, and no pattern.`,
  )
}

function suppliedAddresses(pairs: readonly string[]): Map<string, string[]> {
  const addresses = new Map<string, string[]>()
  for (const pair of pairs) {
    const [name, address] = pair.split('=').map((part) => canonicalHost(part.trim()))
    if (!name || !address || !isAddress(address))
      throw new UsageError(`--resolve is '${pair}'. Write it like api.example.com=203.0.113.7.`)
    addresses.set(name, [...(addresses.get(name) ?? []), address])
  }
  return addresses
}

function distinctPolicies({ plan, policies }: Session): Map<Policy, Cell[]> {
  const groups = new Map<Policy, Cell[]>()
  for (const cell of plan.cells) {
    const policy = policies.compile(cell.policy)
    const cells = groups.get(policy) ?? []
    groups.set(policy, cells)
    cells.push(cell)
  }
  return groups
}

function headingOf(cells: readonly Cell[]): string {
  const first = cells[0] as Cell
  const others = cells.length > 1 ? ` and ${cells.length - 1} more` : ''
  return `The policy of ${titleOf(first)} (${first.environment.name})${others}`
}

function explain(subject: string, { verdict, rule, reason }: Ruling, steps: readonly string[]): string {
  const head = `  ${PAINT[verdict](verdict.padEnd(5))}  ${subject}${rule === undefined ? '' : `  rule: ${rule}`}`
  return [head, `         ${reason}`, ...steps.map((step) => pc.dim(`         · ${step}`))].join('\n')
}
