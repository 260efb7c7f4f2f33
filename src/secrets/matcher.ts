import type { Form } from './forms.js'
import { Pattern } from './pattern.js'

export interface Match {
  readonly form: Form
  readonly start: number
  readonly end: number
}

const GRAM = 4
/** Only this many leading characters of a form are indexed, so that a long value costs no more than a short one. */
const WINDOW = 32
const TABLE_BITS = 18

/**
 * Finds many forms in one pass. It notes every run of four characters that can occur near the start of a form, and
 * then looks at only one such run in each stretch of the text that a form could fill. Clean text is mostly skipped.
 */
export class Matcher {
  readonly #patterns: Pattern[]
  readonly #table = new Uint8Array(1 << (TABLE_BITS - 3))
  readonly #window: number
  readonly #gram: number

  constructor(forms: readonly Form[]) {
    this.#patterns = forms.map((form) => new Pattern(form))
    this.#window = this.#patterns.reduce((least, { shortest }) => Math.min(least, shortest), WINDOW)
    this.#gram = Math.min(GRAM, this.#window)
    for (const form of forms) this.#index(form)
  }

  /** The longest match at each place where one begins, in order. They may overlap. */
  find(text: string): Match[] {
    const matches: Match[] = []
    const stride = this.#window - this.#gram + 1
    for (let probe = stride - 1; probe + this.#gram <= text.length; probe += stride) {
      if (!this.#isKnown(text, probe)) continue
      let start = probe
      while (start > probe - stride + 1 && this.#isKnown(text, start - 1)) start--
      for (; start <= probe; start++) {
        const match = this.#longestAt(text, start)
        if (match) matches.push(match)
      }
    }
    return matches
  }

  /** How much of `text` no further text can change the matches of. */
  decidedLength(text: string): number {
    let length = text.length
    for (const pattern of this.#patterns) length = Math.min(length, pattern.undecidedFrom(text))
    return length
  }

  #longestAt(text: string, start: number): Match | undefined {
    let longest: Match | undefined
    for (const pattern of this.#patterns) {
      const end = pattern.endOf(text, start)
      if (end > (longest?.end ?? start)) longest = { form: pattern.form, start, end }
    }
    return longest
  }

  #isKnown(text: string, at: number): boolean {
    let gram = 0
    for (let index = 0; index < this.#gram; index++) gram = shiftIn(gram, text.charCodeAt(at + index))
    const slot = slotOf(gram)
    return ((this.#table[slot >>> 3] ?? 0) & (1 << (slot & 7))) !== 0
  }

  #index({ places }: Form): void {
    const mask = -1 >>> (32 - 8 * this.#gram)
    let grams = new Set([0])
    let length = 0
    for (const place of places) {
      if (length >= this.#window) return
      const next = new Set<number>()
      for (const before of grams) {
        for (const spelling of place) {
          let gram = before
          for (let at = 0; at < spelling.length; at++) {
            gram = shiftIn(gram, spelling.charCodeAt(at)) & mask
            const slot = slotOf(gram)
            this.#table[slot >>> 3] = (this.#table[slot >>> 3] ?? 0) | (1 << (slot & 7))
          }
          next.add(gram & (mask >>> 8))
        }
      }
      grams = next
      length += Math.min(...place.map((spelling) => spelling.length))
    }
  }
}

/** Folds letter case, so that a caseless form takes no more room than any other. */
function shiftIn(gram: number, code: number): number {
  return (gram << 8) | ((code | 0x20) & 0xff)
}

function slotOf(gram: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> (32 - TABLE_BITS)
}
