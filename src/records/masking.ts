import type * as z from 'zod'
import type { Masker } from '../secrets/masker.js'
import { withoutEscapes } from './escapes.js'

/** Ids and times. We make these ourselves, and a secret such as 'a' or '1' would otherwise break them. */
const STRUCTURAL = new Set([
  ...['id', 'attempt', 'cell', 'control', 'policy', 'policies', 'plan', 'assigned'],
  ...['time', 'startedAt', 'finishedAt'],
])

/**
 * A copy of `value` with all free text masked. It follows the schema, so field names, enums and ids stay whole,
 * and fields that the schema lacks are dropped.
 */
export function maskRecord<T>(schema: z.ZodType<T>, value: T, masker: Masker): T {
  return mask(schema, value, masker, '') as T
}

export function maskText(text: string, masker: Masker): string {
  const masked = masker.text(text)
  // `grep --color` puts escapes inside a value, and a report that removes them would join it up again.
  const bare = withoutEscapes(masked)
  if (bare === masked) return masked
  const maskedBare = masker.text(bare)
  return maskedBare === bare ? masked : maskedBare
}

function mask(schema: z.core.$ZodType, value: unknown, masker: Masker, field: string): unknown {
  if (value === undefined || value === null) return value
  const { def } = (schema as z.core.$ZodTypes)._zod
  switch (def.type) {
    case 'string':
      return STRUCTURAL.has(field) ? value : maskText(value as string, masker)
    case 'number':
    case 'boolean':
    case 'enum':
    case 'literal':
      return value
    case 'optional':
    case 'nullable':
      return mask(def.innerType, value, masker, field)
    case 'array':
      return (value as unknown[]).map((item) => mask(def.element, item, masker, field))
    case 'object': {
      const copy: Record<string, unknown> = {}
      for (const name in def.shape) {
        const item = (value as Record<string, unknown>)[name]
        if (item !== undefined) copy[name] = mask(def.shape[name] as z.core.$ZodType, item, masker, name)
      }
      return copy
    }
    case 'record':
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [
          mask(def.keyType, key, masker, field),
          mask(def.valueType, item, masker, ''),
        ]),
      )
    case 'union': {
      const option = def.options.find((candidate) => (candidate as z.ZodType).safeParse(value).success)
      return option ? mask(option, value, masker, field) : maskFreeForm(value, masker)
    }
    default:
      return maskFreeForm(value, masker)
  }
}

/** JSON that an agent wrote, such as a tool's input. Here even a key can hold a value. */
function maskFreeForm(value: unknown, masker: Masker): unknown {
  if (typeof value === 'string') return maskText(value, masker)
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((item) => maskFreeForm(item, masker))
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [maskText(key, masker), maskFreeForm(item, masker)]),
  )
}
