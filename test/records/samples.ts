import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import type { PolicySpec } from '../../src/policy/spec.js'
import type {
  AttemptRecord,
  CellRecord,
  EgressRecord,
  EventRecord,
  RunRecord,
  Usage,
} from '../../src/records/schema.js'

export function folder(): string {
  const dir = mkdtempSync(join(tmpdir(), 'reeval-records-'))
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }))
  return dir
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = []
  for await (const item of items) all.push(item)
  return all
}

export function policy(fields: Partial<PolicySpec> = {}): PolicySpec {
  return { mode: 'deny-all', allow: [], shadow: false, automatic: [], routes: [], ...fields }
}

export function egress(fields: Partial<EgressRecord> = {}): EgressRecord {
  const lists = { contacted: [], refused: [], shadowed: [], failed: [], leftovers: [] }
  return { policy: 'deny-all', allowed: [], partial: false, addressesJudged: true, ...lists, ...fields }
}

export function contact(host: string, port = 443): EgressRecord['contacted'][number] {
  return { host, port, sent: 100, received: 2000, count: 1 }
}

export function refusal(host: string, reason = `${host} isn't in the allowlist`): EgressRecord['refused'][number] {
  return { host, port: 443, reason, count: 1 }
}

export function usage(fields: Partial<Usage> = {}): Usage {
  return { input: 1000, cached: 400, output: 200, usd: 0.25, unpriced: [], notional: false, ...fields }
}

export function event(fields: Partial<EventRecord> = {}): EventRecord {
  return {
    time: '2026-03-04T09:41:07.000Z',
    attempt: 'a-1',
    phase: 'agent',
    stage: 'egress',
    verdict: 'allow',
    reason: "egress is 'proxy'",
    egress_host: 'api.example.com',
    egress_port: 443,
    ...fields,
  }
}

export function cell(id: string, fields: Partial<CellRecord> = {}): CellRecord {
  return {
    id,
    eval: `eval ${id}`,
    file: 'evals/a.eval.ts',
    line: 7,
    environment: 'shop',
    harness: 'sh',
    runs: 1,
    gate: 1,
    isolated: true,
    policy: 'p',
    secrets: [],
    rerun: `reeval run 'eval ${id}'`,
    ...fields,
  }
}

export function attempt(of: CellRecord, run = 1, fields: Partial<AttemptRecord> = {}): AttemptRecord {
  return {
    id: `${of.id}-${run}`,
    cell: of.id,
    eval: of.eval,
    environment: of.environment,
    harness: of.harness,
    run,
    status: 'passed',
    startedAt: '2026-03-04T09:41:00.000Z',
    duration_ms: 1200,
    tries: 1,
    isolated: true,
    secrets: [],
    egress: egress(),
    remarks: [],
    scores: {},
    judgements: [],
    ...fields,
  }
}

export function run(fields: Partial<RunRecord> = {}): RunRecord {
  return {
    schemaVersion: 1,
    id: '20260304-094100-ab1a',
    plan: 'plan-a1',
    startedAt: '2026-03-04T09:41:00.000Z',
    finishedAt: '2026-03-04T09:42:05.000Z',
    result: 'passed',
    reasons: [],
    gaps: [],
    warnings: [],
    failOn: [],
    policies: { p: policy() },
    cells: [],
    preparations: [],
    attempts: [],
    ...fields,
  }
}

const OUTCOMES: Record<string, Partial<AttemptRecord>> = {
  P: { status: 'passed' },
  F: { status: 'failed', message: 'expected 1 to be 2' },
  E: { status: 'error', message: 'the engine went away' },
  D: { status: 'skipped', skip: 'declared' },
  S: { status: 'skipped', skip: 'secret', message: 'PAY_KEY is not set for forks' },
  B: { status: 'skipped', skip: 'budget' },
  '?': { status: 'skipped' },
}

/** A cell and its attempts, one letter each: Passed, Failed, Error, skipped as Declared, for a Secret or the Budget. */
export type Arm = [outcomes: string, cell?: Partial<CellRecord>, each?: Partial<AttemptRecord>]

/** The cells are a, b, c and so on. */
export function runOf(arms: (string | Arm)[], fields: Partial<RunRecord> = {}): RunRecord {
  const made = arms.map((arm, at) => {
    const [outcomes, cellFields, each] = typeof arm === 'string' ? [arm] : arm
    const of = cell(at < 26 ? String.fromCharCode(97 + at) : `c${at}`, { runs: outcomes.length, ...cellFields })
    return { of, attempts: [...outcomes].map((letter, n) => attempt(of, n + 1, { ...OUTCOMES[letter], ...each })) }
  })
  return run({ cells: made.map(({ of }) => of), attempts: made.flatMap(({ attempts }) => attempts), ...fields })
}
