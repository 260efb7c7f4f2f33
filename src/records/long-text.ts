import { setImmediate } from 'node:timers/promises'
import type { Masker } from '../secrets/masker.js'
import { maskText, withoutEscapes } from './masking.js'

const SLICE = 512 * 1024

/** As `maskText`, in slices between which the gateway can work. */
export async function maskLongText(text: string, masker: Masker): Promise<string> {
  if (text.length <= SLICE) return maskText(text, masker)
  const mask = async (whole: string): Promise<string> => {
    const stream = masker.stream()
    return (await inSlices(whole, (slice) => stream.push(slice))) + stream.end()
  }
  const masked = await mask(text)
  const bare = await inSlices(masked, withoutEscapes)
  if (bare.length === masked.length) return masked
  const maskedBare = await mask(bare)
  return maskedBare === bare ? masked : maskedBare
}

/** A slice ends with a line, as no escape and no character goes past one. */
export function* slicesOf(text: string): Generator<string> {
  for (let at = 0, end = 0; at < text.length; at = end) {
    end = text.indexOf('\n', at + SLICE) + 1 || text.length
    yield text.slice(at, end)
  }
}

async function inSlices(text: string, change: (slice: string) => string): Promise<string> {
  let changed = ''
  for (const slice of slicesOf(text)) {
    changed += change(slice)
    await setImmediate()
  }
  return changed
}
