import { createServer, request } from 'node:http'
import { connect } from 'node:net'
import { pipeline } from 'node:stream'
import { expect, test } from 'vitest'
import { labUpstream, listen, needsLabHosts } from '../support'
import { demanding } from '../support/mirrors'
import { KEY, play } from './driving'

const LOGIN = 'ci:proxy-password'

/** It asks for a login, and it alone knows these hosts' addresses. */
async function companyProxy(hosts: { name: string; address: string }[]) {
  const asked: string[] = []
  const addressOf = (host: string) => hosts.find(({ name }) => name === host)?.address
  const admits = (login?: string) => login === `Basic ${btoa(LOGIN)}`
  const server = createServer((incoming, response) => {
    const { hostname, pathname } = new URL(incoming.url ?? '')
    const host = addressOf(hostname)
    asked.push(`${incoming.method} ${incoming.url}`)
    if (!host || !admits(incoming.headers['proxy-authorization'])) return void response.writeHead(407).end()
    incoming.pipe(request({ host, path: pathname }, (answer) => answer.pipe(response)))
  }).on('connect', ({ url = '', headers }, socket) => {
    const host = addressOf(url.replace(/:443$/, ''))
    asked.push(`CONNECT ${url}`)
    if (!host || !admits(headers['proxy-authorization'])) return void socket.end('HTTP/1.1 407 Log in\r\n\r\n')
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    pipeline(socket, connect(443, host), socket, () => {})
  })
  return { asked, url: `http://${LOGIN}@127.0.0.1:${(await listen(server)).port}` }
}

test('a run behind a company proxy has the same swap, policy and records', needsLabHosts, async () => {
  const api = await labUpstream('api.lab.test', { handler: demanding(KEY) })
  const site = await labUpstream('site.lab.test')
  await labUpstream(site.name, { address: site.address, protocol: 'http' })
  const office = await labUpstream('wiki.office.test')
  const proxy = await companyProxy([api, site])

  const steps = {
    brokered: `curl -sS -u "me:$KEY" ${api.url}`,
    captured: `curl -sS --noproxy '*' ${site.url}`,
    plain: 'curl -sS http://site.lab.test/page',
    exempt: `curl -sS ${office.url}`,
    refused: 'curl -sS http://other.lab.test',
    variables: 'env',
  }
  const environment = { egress: { allow: [site.name, office.name] } }
  const played = await play(
    { office: { environment, secrets: { KEY: { hosts: [api.name] } }, steps } },
    { env: { HTTPS_PROXY: proxy.url, HTTP_PROXY: proxy.url, NO_PROXY: '.office.test' }, hosts: [office] },
  )

  for (const step of ['brokered', 'captured', 'plain', 'exempt']) expect(played.outputOf('office', step)).toBe('ok')
  expect([...new Set(proxy.asked)]).toEqual([
    'CONNECT api.lab.test:443',
    'CONNECT site.lab.test:443',
    'GET http://site.lab.test/page',
  ])
  expect(played.attempt('office').egress).toMatchObject({
    addressesJudged: false,
    contacted: { length: 4 },
    refused: [{ host: 'other.lab.test' }],
  })
  const everything = JSON.stringify([played.result.output, played.result.files])
  expect(played.outputOf('office', 'variables')).toContain('HTTPS_PROXY=')
  for (const hidden of [KEY, 'proxy-password']) expect(everything).not.toContain(hidden)
})
