import { existsSync, writeFileSync } from 'node:fs'
import { BUNDLE_VARIABLES, EXTRA_VARIABLES, trustVariables } from '../command/variables.js'
import { OURS } from '../layout.js'
import { realPathOf } from '../workspace/files.js'
import { type Additions, readIfThere } from './additions.js'
import { configureJava } from './java.js'
import { certificatesIn, mergeBundles } from './pem.js'

const DEBIAN_BUNDLE = '/etc/ssl/certs/ca-certificates.crt'
const SYSTEM_BUNDLES = [
  DEBIAN_BUNDLE,
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
]
const BROWSER_POLICIES = ['/etc/chromium', '/etc/opt/chrome', '/etc/opt/chrome_for_testing']

const BUNDLE = `${OURS}/ca-bundle.pem`
const EXTRA = `${OURS}/ca-extra.pem`

/**
 * Adds to the image's trust, in every place where clients look, and returns the variables that name it.
 * Call it again after root has run: a package may have brought a new client or rewritten a bundle.
 */
export async function installTrust(
  { roots, extra, imageEnv }: { roots: string; extra: string; imageEnv: Record<string, string> },
  additions: Additions,
): Promise<Record<string, string>> {
  const named = (variables: string[]): string[] => variables.flatMap((name) => imageEnv[name] || [])
  const read = (paths: string[]): (string | undefined)[] =>
    [...new Set(paths.map(realPathOf))].map((path) => readIfThere(path)?.toString())

  const system = new Set(SYSTEM_BUNDLES.filter((path) => existsSync(path)).map(realPathOf))
  const short = mergeBundles(...read(named(EXTRA_VARIABLES)), extra)
  const bundle = mergeBundles(roots, ...read([...system, ...named(BUNDLE_VARIABLES)]), short)
  writeFileSync(BUNDLE, bundle)
  writeFileSync(EXTRA, short)

  if (system.size === 0) additions.put(realPathOf(DEBIAN_BUNDLE), roots)
  if (extra) {
    for (const path of system.size > 0 ? system : [realPathOf(DEBIAN_BUNDLE)]) additions.append(path, extra)
    const policy = JSON.stringify({ CACertificates: certificatesIn(extra) })
    for (const folder of BROWSER_POLICIES) additions.put(`${folder}/policies/managed/reeval.json`, policy)
  }
  // apt reads no variable, and a step that installs ca-certificates rewrites the system's bundle as it runs.
  if (existsSync('/etc/apt/apt.conf.d')) {
    additions.put('/etc/apt/apt.conf.d/00reeval', `Acquire::https::CAInfo "${BUNDLE}";\n`)
  }
  await configureJava(imageEnv, bundle, additions)
  return trustVariables(BUNDLE, short ? EXTRA : undefined)
}
