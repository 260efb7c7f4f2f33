import type { Form } from './forms.js'

// A gram is a short run of characters, packed into a number. Its slot is its place in a matcher's table.

export const GRAM = 4
/** Only this many leading characters of a form are indexed, so that a long value costs no more than a short one. */
export const WINDOW = 32
export const TABLE_BITS = 18

export function gramAt(text: string, at: number, length: number): number {
  let gram = 0
  for (let index = 0; index < length; index++) gram = shiftIn(gram, text.charCodeAt(at + index))
  return gram
}

export function slotOf(gram: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> (32 - TABLE_BITS)
}

/** The slots of all grams of this length that can occur near the start of a form. */
export function slotsOf({ places }: Form, gramLength: number): number[] {
  const mask = -1 >>> (32 - 8 * gramLength)
  const slots: number[] = []
  let grams = new Set([0])
  let length = 0
  for (const place of places) {
    if (length >= WINDOW) break
    const next = new Set<number>()
    for (const before of grams) {
      for (const spelling of place) {
        let gram = before
        for (let at = 0; at < spelling.length; at++) {
          gram = shiftIn(gram, spelling.charCodeAt(at)) & mask
          slots.push(slotOf(gram))
        }
        next.add(gram & (mask >>> 8))
      }
    }
    grams = next
    length += Math.min(...place.map((spelling) => spelling.length))
  }
  return [...new Set(slots)]
}

/** Folds letter case, so that a caseless form takes no more room than any other. */
function shiftIn(gram: number, code: number): number {
  return (gram << 8) | ((code | 0x20) & 0xff)
}
