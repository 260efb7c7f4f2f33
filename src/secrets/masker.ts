import { formsOf } from './forms.js'
import { Matcher } from './matcher.js'
import { Rewriter } from './rewriter.js'

export const MASK = '***'

export interface MaskedStream {
  /** What can be shown so far. A tail that may begin a value waits for the next chunk. */
  push(chunk: string): string
  end(): string
}

/** Hides secret values, in every form that we know, in all that the product writes. */
export class Masker {
  readonly #values: Set<string>
  #built: Matcher | undefined
  readonly #matcher = (): Matcher => (this.#built ??= new Matcher([...this.#values].flatMap(formsOf)))
  readonly #whole = this.#rewriter()

  constructor(values: Iterable<string>) {
    this.#values = new Set(values)
  }

  /** Streams that are already open learn the value too. */
  add(value: string): void {
    if (!this.#values.has(value)) this.#built = undefined
    this.#values.add(value)
  }

  text(text: string): string {
    return this.#values.size === 0 ? text : this.#whole.end(text)
  }

  bytes(bytes: Buffer): Buffer {
    const text = bytes.toString('latin1')
    const masked = this.text(text)
    return masked === text ? bytes : Buffer.from(masked, 'latin1')
  }

  /** A copy of JSON data with its strings masked. Keys are left, so that a short value cannot break a schema. */
  deep<T>(json: T): T {
    if (typeof json === 'string') return this.text(json) as T
    if (typeof json !== 'object' || json === null) return json
    if (Array.isArray(json)) return json.map((item: unknown) => this.deep(item)) as T
    const copy = { ...json }
    for (const key in copy) copy[key] = this.deep(copy[key])
    return copy
  }

  stream(): MaskedStream {
    return this.#rewriter()
  }

  #rewriter(): Rewriter {
    return new Rewriter(this.#matcher, () => MASK)
  }
}
