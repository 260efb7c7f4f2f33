import { UsageError } from '../failure/failure.js'
import type { Budget } from '../records/schema.js'
import { attemptsOf, type Cell, type Plan, type PlannedAttempt } from './plan.js'

/** GitHub's limit on a matrix. */
export const MOST_SHARDS = 256

export interface Shard {
  /** From 1. */
  readonly index: number
  readonly total: number
}

export function parseShard(text: string): Shard {
  const [, index = 0, total = 0] = /^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text)?.map(Number) ?? []
  if (index >= 1 && index <= total && total <= MOST_SHARDS) return { index, total }
  throw new UsageError(
    `The shard is '${text}'. Write it like '2/3', for the second of three, with at most ${MOST_SHARDS}.`,
  )
}

/** What an image is made from, most costly first. It holds no absolute path's root, so every runner sorts alike. */
function imageOf({ sandbox, harness, environment }: Cell, root: string): string {
  const { workspace, files, skills, prepare } = environment
  return JSON.stringify([sandbox, harness?.spec.kind, workspace, files, skills, prepare]).replaceAll(root, '')
}

/**
 * Lines the attempts up by image and cuts the line into equal stretches, so that a shard builds few images.
 * It depends on the plan alone, whose fingerprint the merge checks.
 */
export function attemptsOfShard(plan: Plan, { index, total }: Shard): PlannedAttempt[] {
  const attempts = attemptsOf(plan)
  const images = new Map(plan.cells.map((cell) => [cell, imageOf(cell, plan.root)]))
  const byImage = new Map<string | undefined, PlannedAttempt[]>()
  for (const attempt of attempts.filter(({ cell }) => !cell.skip)) {
    const image = images.get(attempt.cell)
    const together = byImage.get(image) ?? []
    byImage.set(image, together)
    together.push(attempt)
  }
  const line = [...byImage.values()].flat()
  const cut = (at: number): number => Math.ceil((line.length * at) / total)
  const skipped = index === 1 ? attempts.filter(({ cell }) => cell.skip) : []
  return [...skipped, ...line.slice(cut(index - 1), cut(index))]
}

/** A shard's share of the budget, in step with its attempts. The shares add up to the whole. Shards run side by side, so each has the whole duration. */
export function budgetOfShard(plan: Plan, { index, total }: Shard): Budget | undefined {
  if (!plan.budget) return undefined
  const { usd, tokens, attempts, duration_ms } = plan.budget
  const live = plan.cells.reduce((sum, { skip, runs }) => sum + (skip ? 0 : runs), 0)
  const [from, to] = [index - 1, index].map((at) => Math.ceil((live * at) / total)) as [number, number]
  const upTo = (amount: number, count: number): number => (amount * count) / Math.max(live, 1)
  const whole = (amount?: number): number | undefined =>
    amount && Math.floor(upTo(amount, to)) - Math.floor(upTo(amount, from))
  return { usd: usd && upTo(usd, to - from), tokens: whole(tokens), attempts: whole(attempts), duration_ms }
}
