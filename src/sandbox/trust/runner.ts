import { readFileSync } from 'node:fs'
import { orUndefined } from '../workspace/regular-file.js'
import { mergeBundles } from './pem.js'

/** What the host gives a sandbox to trust. Only certificates are taken from the runner's file, never a key in it. */
export function runnerTrust(authority: string | undefined): { extra: string } {
  const file = process.env.NODE_EXTRA_CA_CERTS
  const company = file && orUndefined(() => readFileSync(file, 'utf8'))
  return { extra: mergeBundles(company, authority) }
}
