// A payment API on loopback that accepts only the real key. It stands in for a service on the internet.
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'

const HOST = 'api.pay.example'

/** Resolves to the server, and the variables that the evals read. Its certificate goes in `dir`. */
export async function startMockApi(dir) {
  const realKey = `pay_live_${randomBytes(16).toString('hex')}`
  const [key, cert] = [join(dir, 'key.pem'), join(dir, 'cert.pem')]
  const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=${HOST} -addext subjectAltName=DNS:${HOST}`
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' })

  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, ({ url, headers }, response) => {
    const accepted = headers.authorization === `Bearer ${realKey}`
    // Like many real APIs, it has a way to quote the key back.
    const answer = url === '/v1/whoami' ? { key: realKey } : { balance: 4200 }
    response.writeHead(accepted ? 200 : 401, { 'content-type': 'application/json' })
    response.end(JSON.stringify(accepted ? answer : { error: 'wrong key' }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = `127.0.0.1:${server.address().port}`
  return { server, env: { PAY_TEST_KEY: realKey, PAY_API_ADDRESS: address, PAY_API_CA: cert } }
}
