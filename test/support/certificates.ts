// @peculiar/x509 needs this loaded first.
import 'reflect-metadata'
import { KeyObject, webcrypto } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { isIP } from 'node:net'
import { join } from 'node:path'
import * as x509 from '@peculiar/x509'
import { temporaryFolder } from './cleanup'

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY = 86_400_000

export type CertificateKind = 'valid' | 'expired' | 'wrong-name' | 'untrusted'

const newKeys = () => webcrypto.subtle.generateKey(P256, true, ['sign', 'verify'])
const daysFromNow = (days: number) => new Date(Date.now() + days * DAY)

async function newAuthority(name: string) {
  const keys = await newKeys()
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=${name}`,
    keys,
    signingAlgorithm: P256,
    notBefore: daysFromNow(-30),
    notAfter: daysFromNow(30),
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  })
  return { keys, certificate }
}

const trusted = await newAuthority('reeval lab CA')
const pem = `${trusted.certificate.toString('pem')}\n`
let file: string | undefined

/** The CA that the product trusts in tests. Each test file has its own, and its key stays in memory. */
export const testCa = {
  pem,
  get file() {
    if (!file) {
      file = join(temporaryFolder('ca'), 'ca.pem')
      writeFileSync(file, pem)
    }
    return file
  },
}

/** A `{ key, cert }` for node:tls, for those host names or addresses. */
export async function certificateFor(names: string | string[], kind: CertificateKind = 'valid') {
  const issuer = kind === 'untrusted' ? await newAuthority('a stranger') : trusted
  const subjects = kind === 'wrong-name' ? ['wrong-name.test'] : [names].flat()
  const altNames = subjects.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? 'ip' : 'dns', value }))
  const keys = await newKeys()
  const certificate = await x509.X509CertificateGenerator.create({
    subject: 'CN=lab host',
    issuer: issuer.certificate.subject,
    publicKey: keys.publicKey,
    signingKey: issuer.keys.privateKey,
    signingAlgorithm: P256,
    notBefore: daysFromNow(-7),
    notAfter: daysFromNow(kind === 'expired' ? -1 : 7),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(altNames),
      // Strict verifiers, such as Python 3.13, reject a leaf without it (RFC 5280 §4.2.1.1).
      await x509.AuthorityKeyIdentifierExtension.create(issuer.keys.publicKey),
    ],
  })
  return {
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    cert: certificate.toString('pem'),
  }
}
