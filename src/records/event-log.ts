import { appendFileSync, statSync, truncateSync } from 'node:fs'
import type { InfrastructureError } from '../failure/failure.js'
import { writeFailure } from './disk.js'

const BATCH_CHARACTERS = 128 * 1024
const BATCH_MS = 200

/**
 * Appends lines in batches. A batch is written synchronously, which takes well under a millisecond, and so no
 * queue can grow behind a slow disk.
 */
export class EventLog {
  readonly #path: string
  #batch = ''
  #timer: NodeJS.Timeout | undefined
  #failure: InfrastructureError | undefined

  constructor(path: string) {
    this.#path = path
  }

  /** Never throws, since the gateway calls it. The next `flush` reports a failure. */
  append(line: string): void {
    this.#batch += `${line}\n`
    if (this.#batch.length >= BATCH_CHARACTERS) this.#write()
    else this.#timer ??= setTimeout(() => this.#write(), BATCH_MS)
  }

  /** Throws from the first lost batch on: no attempt may count as recorded while its events may be missing. */
  flush(): void {
    this.#write()
    if (this.#failure) throw this.#failure
  }

  #write(): void {
    const batch = this.#batch
    this.#batch = ''
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (batch === '' || this.#failure) return
    let size: number | undefined
    try {
      size = statSync(this.#path).size
      appendFileSync(this.#path, batch)
    } catch (thrown) {
      this.#failure = writeFailure(this.#path, thrown)
      try {
        if (size !== undefined) truncateSync(this.#path, size)
      } catch {
        // The torn line then stays last, where readers pass over it.
      }
    }
  }
}
