import { readFileSync } from 'node:fs'
import { rootCertificates } from 'node:tls'
import { orUndefined } from '../workspace/regular-file.js'
import { mergeBundles } from './pem.js'

/** What the host gives a sandbox to trust. Only certificates are taken from the runner's file, never a key in it. */
export function runnerTrust(authority: string | undefined): { roots: string; extra: string } {
  const file = process.env.NODE_EXTRA_CA_CERTS
  const company = file && orUndefined(() => readFileSync(file, 'utf8'))
  return { roots: rootCertificates.join('\n'), extra: mergeBundles(company, authority) }
}
