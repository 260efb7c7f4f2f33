import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import type { Cell, PlannedAttempt } from '../plan/plan.js'
import type { AttemptRecord, EventRecord } from '../records/schema.js'
import type { RunWriter } from '../records/writer.js'
import { Progress } from '../report/progress.js'
import { renderEventLine } from '../report/terminal/lines.js'
import type { Image } from '../sandbox/sandbox.js'
import { errorOutcome, runAttempt, type Stage } from './attempt.js'
import type { RunBudget } from './budget.js'
import { Journal, type Outcome } from './journal.js'
import type { Session } from './session.js'
import { overBudget } from './spending.js'
import type { Workshop } from './workshop.js'

/** Sandboxes that start while others work. More would only compete for the engine. */
const SANDBOXES_AHEAD = 3

export interface Schedule {
  readonly session: Session
  readonly workshop: Workshop
  readonly writer: RunWriter
  readonly budget: RunBudget
  readonly concurrency: number
  readonly verbose: boolean
  readonly cancelled: AbortSignal
  /** Cells that are not to run, each with its outcome. */
  readonly skipped: ReadonlyMap<Cell, Outcome>
}

/** Runs the attempts, writing each as it ends. Resolves at once on cancellation, with those that had ended. */
export async function runAll(attempts: readonly PlannedAttempt[], schedule: Schedule): Promise<AttemptRecord[]> {
  const scheduler = new Scheduler(schedule, attempts.length)
  const stopped = new Promise((resolve) => schedule.cancelled.addEventListener('abort', resolve, { once: true }))
  try {
    if (!schedule.cancelled.aborted) await Promise.race([scheduler.run(attempts), stopped])
  } finally {
    await scheduler.stop()
  }
  return scheduler.records
}

class Scheduler {
  readonly records: AttemptRecord[] = []
  readonly #schedule: Schedule
  readonly #progress: Progress
  readonly #stage: Stage
  readonly #stop = new AbortController()
  readonly #writing = new Set<Promise<unknown>>()

  constructor(schedule: Schedule, total: number) {
    const { session, workshop, budget, concurrency, verbose } = schedule
    this.#schedule = schedule
    this.#progress = new Progress(session.log, process.stdout, { total, verbose })
    const onBegin = ({ planned, label }: Journal): void => this.#progress.started(planned.id, label)
    this.#stage = { session, workshop, budget, onBegin, turn: pLimit(concurrency), cancelled: this.#stop.signal }
    setMaxListeners(0, this.#stop.signal, budget.deadline)
  }

  async run(attempts: readonly PlannedAttempt[]): Promise<void> {
    const { session, concurrency, skipped } = this.#schedule
    const live = attempts.filter(({ cell }) => !skipped.has(cell))
    session.threads.warm(Math.min(concurrency, live.length))
    // Every image is made, and cached, before any agent runs on this machine.
    const cells = [...new Set(live.map(({ cell }) => cell))]
    const images = new Map(
      await pLimit(concurrency).map(cells, async (cell) => [cell, await this.#image(cell)] as const),
    )

    const queue = attempts.values()
    const lane = async (): Promise<void> => {
      for (const planned of queue) {
        if (this.#stop.signal.aborted) return
        await this.#attempt(planned, skipped.get(planned.cell) ?? (images.get(planned.cell) as Image | Outcome))
      }
    }
    await Promise.all(Array.from({ length: concurrency + SANDBOXES_AHEAD }, lane))
  }

  /** Attempts that are under way are dropped, and `--resume` runs them again. */
  async stop(): Promise<void> {
    this.#stop.abort()
    await Promise.allSettled(this.#writing)
    this.#progress.stop()
  }

  async #image(cell: Cell): Promise<Image | Outcome> {
    const { workshop, writer, budget } = this.#schedule
    if (this.#stop.signal.aborted || budget.refusal) return overBudget(budget.refusal ?? '')
    const sink = { onEvent: this.#onEvent, onPreparation: writer.preparation.bind(writer) }
    return workshop.image(cell, sink).catch((thrown: unknown) => {
      const { status, message } = errorOutcome(thrown)
      return { status, message }
    })
  }

  async #attempt(planned: PlannedAttempt, start: Image | Outcome): Promise<void> {
    const { session, writer, budget } = this.#schedule
    const journal = new Journal(planned, session.vault.masker, this.#onEvent)
    const { refusal } = budget
    const outcome =
      'status' in start ? start : refusal ? overBudget(refusal) : await runAttempt(journal, start, this.#stage)
    if (this.#stop.signal.aborted) return
    const writing = writer.attempt(journal.record(outcome), journal.transcript.steps, journal.diff).then((record) => {
      this.records.push(record)
      this.#progress.ended(record)
    })
    this.#writing.add(writing)
    await writing.finally(() => this.#writing.delete(writing))
  }

  readonly #onEvent = (event: EventRecord, label: string): void => {
    const { session, writer, verbose } = this.#schedule
    writer.event(event)
    if (verbose) session.log.line(renderEventLine(event, label))
  }
}
