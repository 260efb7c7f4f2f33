import { X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import * as z from 'zod'
import { UsageError } from '../../failure/failure.js'
import { parseDestination } from '../../policy/destination.js'
import { parseEntry } from '../../policy/entry.js'
import type { Route } from '../../policy/spec.js'
import { byForm, map, options, reading } from './check.js'
import { hostPath, readEntry, text } from './values.js'

const target = text.transform(
  reading((written) => {
    const { text } = parseEntry(written)
    if (parseDestination(text, 443)) return text
    throw new UsageError(`is '${text}', which is more than one host. Write one, such as '127.0.0.1:5432'.`)
  }),
)

const authority = hostPath('file').transform(
  reading((path) => {
    const pem = new TextDecoder().decode(readFileSync(path))
    try {
      new X509Certificate(pem)
      return pem
    } catch {
      throw new UsageError("is not a certificate. Give a PEM file, which starts with '-----BEGIN CERTIFICATE-----'.")
    }
  }),
)

const short = target.transform((to) => ({ to }))
const long = options({ to: target, ca: authority.optional() })

function readName(written: string): string {
  const { kind, key } = parseEntry(written)
  // A sandbox answers for addresses and for localhost itself, so these would never reach the gateway.
  if (kind !== 'range' && key !== 'localhost') return readEntry(written)
  throw new UsageError(`has '${written}' as a name. Make one up, as in { 'db.test:5432': '127.0.0.1:5432' }.`)
}

export const routes: z.ZodType<Route[]> = map(
  z.string(),
  byForm<Omit<Route, 'from'>>((input) => (typeof input === 'string' ? short : long)),
).transform(reading((written) => Object.entries(written).map(([from, route]) => ({ from: readName(from), ...route }))))
