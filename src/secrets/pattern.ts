import type { Form } from './forms.js'

/** How many characters of a form decide whether the end of a chunk is held back. */
export const LEAD = 3

const TOKEN_CHARACTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=-_.%\\'
const CUT_OFF = -2
const NO_MATCH = -1

/** Reads one form at a given place in a text. */
export class Pattern {
  readonly form: Form
  readonly shortest: number = 0
  readonly #longest: number = 0
  readonly #leadPlaces: number = 0
  readonly #first = new Set<number>()
  readonly #alphabet = new Set<number>()
  readonly #hasBlankLine: boolean

  constructor(form: Form) {
    this.form = form
    this.#hasBlankLine = /\n\r?\n/.test(form.places.map((place) => place[0] || '.').join(''))
    for (const place of form.places) {
      const lengths = place.map((spelling) => spelling.length)
      if (this.shortest < LEAD) this.#leadPlaces++
      this.shortest += Math.min(...lengths)
      this.#longest += Math.max(...lengths)
    }
    for (const spelling of form.places[0] ?? []) this.#first.add(spelling.charCodeAt(0))
    for (const spelling of new Set([TOKEN_CHARACTERS, ...form.places.flat()])) {
      for (let at = 0; at < spelling.length; at++) this.#alphabet.add(spelling.charCodeAt(at))
    }
  }

  /** Where the longest match that begins at `start` ends, or a negative number. */
  endOf(text: string, start: number): number {
    return this.#follow(text, start, this.form.places.length)
  }

  /**
   * The earliest place from which more text could still complete a match, or else the text's length.
   *
   * Only the lead is compared. If a tail were held back just while it agrees with the value, an agent could have
   * guesses echoed, watch which one stalls, and so read the value one character at a time.
   */
  undecidedFrom(text: string): number {
    let earliest = text.length
    for (let at = text.length - 1; at >= 0 && text.length - at <= this.#longest; at--) {
      if (!this.#alphabet.has(text.charCodeAt(at))) break
      // A blank line ends a server-sent event.
      if (!this.#hasBlankLine && (text.startsWith('\n\n', at) || text.startsWith('\n\r\n', at))) break
      if (this.#follow(text, at, this.#leadPlaces) !== NO_MATCH) earliest = at
    }
    return earliest
  }

  /** Follows all spellings side by side: backtracking would take exponential time on a run of backslashes. */
  #follow(text: string, start: number, count: number): number {
    if (!this.#first.has(text.charCodeAt(start))) return NO_MATCH
    let ends = [start]
    let cutOff = false
    for (let index = 0; index < count; index++) {
      const next: number[] = []
      for (const at of ends) {
        for (const spelling of this.form.places[index] ?? []) {
          const end = at + spelling.length
          if (end > text.length) cutOff ||= spelling.startsWith(text.slice(at))
          else if (text.startsWith(spelling, at) && !next.includes(end)) next.push(end)
        }
      }
      if (next.length === 0) return cutOff ? CUT_OFF : NO_MATCH
      ends = next
    }
    return Math.max(...ends)
  }
}
