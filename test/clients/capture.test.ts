import { execFileSync } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { decode, encode } from 'dns-packet'
import { beforeAll, describe, expect, test } from 'vitest'
import { afterThisFile, type Handler, IMAGES, labAddress, labUpstream, needs } from '../support'
import { demanding } from '../support/mirrors'
import { KEY, type Played, play } from './driving'

const DIRECT = "curl -sS --noproxy '*'"
const BODY_OK = /\r\n\r\nok$/

const BULK = randomBytes(32 * 1024 * 1024)

const handler: Handler = ({ url }, response) =>
  url === '/secure'
    ? response.writeHead(302, { location: 'https://site.lab.test/' }).end()
    : response.end(url === '/bulk' ? BULK : 'ok')

function compileForMusl() {
  const script = 'musl-gcc -x c - -o /tmp/get && cat /tmp/get'
  return execFileSync('docker', ['run', '--rm', '-i', '--network=none', IMAGES.clients, 'sh', '-c', script], {
    input: readFileSync(`${import.meta.dirname}/programs/get.c`),
  })
}

const getWithGlibc = (family: string, port: number) => `python3 - <<'END'
from socket import *
peer = create_connection(getaddrinfo('site.lab.test', ${port}, ${family}, flags=AI_ADDRCONFIG)[0][4])
peer.sendall(b'GET / HTTP/1.1\\r\\nHost: site.lab.test:${port}\\r\\nConnection: close\\r\\n\\r\\n')
print(peer.makefile(newline='').read())
END`

/** The runner's name server. It knows no name, and lists those that it was asked for. */
async function nameServer() {
  const address = await labAddress()
  const asked = new Set<string>()
  const server = createSocket('udp4').on('message', (query, from) => {
    const { id, questions = [] } = decode(query)
    for (const { name } of questions) asked.add(name)
    server.send(encode({ id, type: 'response', flags: 3, questions }), from.port, from.address)
  })
  await once(server.bind(53, address), 'listening')
  afterThisFile(() => server.close())
  return { address, asked }
}

const lookUps = (address: string) => `node -e "
  const dns = require('dns/promises'), direct = new dns.Resolver({ timeout: 200, tries: 1 })
  direct.setServers(['${address}'])
  Promise.allSettled([
    dns.lookup('a.hidden.test'),
    ...['AAAA', 'TXT', 'MX', 'SRV'].map((type) => dns.resolve('b.hidden.test', type)),
    direct.resolve('c.hidden.test'),
  ]).then((all) => console.log(all.map((it) => it.value?.address.slice(0, 4) ?? it.reason.code).join(' ')))"`

describe(
  'clients that know of no proxy',
  needs('labHosts', 'baseImage', 'clientsImage', 'muslImage', 'bareImage'),
  () => {
    let played: Played
    let names: Awaited<ReturnType<typeof nameServer>>

    beforeAll(async () => {
      names = await nameServer()
      const api = await labUpstream('api.lab.test', { handler: demanding(KEY) })
      const site = await labUpstream('site.lab.test', { protocol: 'http', handler })
      await labUpstream(site.name, { address: site.address, handler })
      await labUpstream(site.name, { address: site.address, protocol: 'http', port: 8080 })
      const egress = { allow: [site.name, `${site.name}:8080`] }
      const secrets = { KEY: { hosts: [api.name] } }
      const brokered = `${DIRECT} -u "me:$KEY" ${api.url}`

      const scenes = {
        glibc: {
          environment: { egress },
          secrets,
          steps: {
            any: getWithGlibc('AF_UNSPEC', 80),
            ipv4: getWithGlibc('AF_INET', 80),
            listed: getWithGlibc('AF_INET', 8080),
            tunnelled: `${DIRECT} https://site.lab.test`,
            brokered,
            refused: `${DIRECT} http://other.lab.test`,
            burst: `NODE_USE_ENV_PROXY=0 node -e "
            const get = (at) => new Promise((done) => require(at % 9 ? 'https' : 'http')
              .get({ host: 'site.lab.test', agent: false }, (it) => done(it.resume().statusCode)))
            Promise.all([...Array(4)].map(async () => { for (let at = 1; at < 20; at++) console.log(await get(at)) }))" | uniq -c`,
            // wget keeps the address for the redirect.
            redirected: 'wget --no-proxy -qO- http://site.lab.test/secure',
            slowReader: `${DIRECT} https://site.lab.test/bulk | (sleep 0.3; sha256sum)`,
            check: { check: `${DIRECT} http://site.lab.test/check` },
          },
        },
        musl: {
          image: IMAGES.musl,
          environment: { egress, files: { get: { from: '../get' } } },
          steps: { any: 'chmod +x get && ./get site.lab.test 80', ipv4: './get site.lab.test 80 4' },
        },
        bare: {
          image: IMAGES.bare,
          environment: { egress },
          steps: { proxied: 'wget -qO- http://site.lab.test', direct: 'wget -Y off -qO- http://site.lab.test' },
        },
        servers: {
          environment: { egress },
          secrets,
          steps: {
            loopback: `node serve.mjs 127.0.0.1 80 && curl -sS localhost && ${DIRECT} site.lab.test`,
            ipv6: 'node serve.mjs :: 3000 && curl -sS localhost:3000 app.localhost:3000 0.0.0.0:3000 $HOSTNAME:3000',
            afterwards: `${brokered} && node serve.mjs 0.0.0.0 8080 && curl -sS localhost:8080`,
          },
        },
        wildcard: {
          environment: { egress },
          secrets,
          steps: {
            // Like an agent, this client outlives its request.
            client: `node -e "require('https').get('${api.url}', { agent: false }, () => console.log('done')); setInterval(() => {}, 1000)" > done &
            until [ -s done ]; do sleep 0.05; done`,
            server: 'node serve.mjs 0.0.0.0 80 && curl -sS localhost',
            others: `${brokered} && curl -sS site.lab.test`,
            shadowed: `${DIRECT} site.lab.test`,
          },
        },
        stranded: {
          steps: {
            lookUps: lookUps(names.address),
            unlisted: `${DIRECT} site.lab.test:8080`,
            address: `${DIRECT} -v ${site.address}`,
            control: 'curl -s https://asked.lab.test',
          },
        },
        ownNetwork: { environment: { egress: 'allow-all' }, secrets, steps: { brokered } },
      }
      const files = { get: compileForMusl() }
      played = await play(scenes, { files, hosts: [api, site], nameserver: names.address })
    }, 300_000)

    test.each(['glibc', 'musl'])('%s reaches port 80 with AI_ADDRCONFIG', (libc) => {
      expect(played.outputOf(libc, 'any')).toMatch(BODY_OK)
      expect(played.outputOf(libc, 'ipv4')).toMatch(BODY_OK)
      expect(played.attempt(libc).remarks).toEqual([])
    })

    test('they are judged, brokered and recorded like any other', () => {
      expect(played.outputOf('glibc', 'listed')).toMatch(BODY_OK)
      expect(played.outputOf('glibc', 'tunnelled')).toBe('ok')
      expect(played.outputOf('glibc', 'burst')).toBe('76 200')
      expect(played.outputOf('glibc', 'redirected')).toBe('ok')
      expect(played.outputOf('glibc', 'slowReader')).toContain(createHash('sha256').update(BULK).digest('hex'))
      expect(played.outputOf('glibc', 'brokered')).toBe('ok')
      expect(played.outputOf('glibc', 'refused')).toContain("other.lab.test isn't in the allowlist")
      expect(played.attempt('glibc').egress.refused).toMatchObject([{ host: 'other.lab.test', port: 80 }])
      const phases = played.eventsOf('glibc').map(({ egress_url, phase }) => `${phase} ${egress_url}`)
      expect(phases).toContain('agent https://api.lab.test/')
      expect(phases).toContain('checks http://site.lab.test/check')
    })

    test('an image with no libc and no Node has both ways', () => {
      expect(played.outputOf('bare', 'proxied')).toBe('ok')
      expect(played.outputOf('bare', 'direct')).toBe('ok')
    })

    test("a key is still brokered under 'allow-all'", () => {
      expect(played.outputOf('ownNetwork', 'brokered')).toBe('ok')
    })

    test("the agent's own servers are reached directly, on any address and port", () => {
      expect(played.outputOf('servers', 'loopback')).toBe('mineok')
      expect(played.outputOf('servers', 'ipv6')).toBe('mine'.repeat(4))
      expect(played.outputOf('servers', 'afterwards')).toBe('okmine')
      expect(played.attempt('servers').remarks).toEqual([])
    })

    test('a server gets 0.0.0.0:80 while a captured client lives, and a remark says what it then hides', () => {
      expect(played.outputOf('wildcard', 'server')).toBe('mine')
      expect(played.outputOf('wildcard', 'others')).toBe('okok')
      expect(played.outputOf('wildcard', 'shadowed')).toBe('mine')
      expect(played.attempt('wildcard').remarks).toEqual([
        expect.stringMatching(/port 80 when site\.lab\.test .*127\.0\.0\.1/),
      ])
    })

    test('no DNS query leaves the sandbox, and a refused name is never resolved', () => {
      expect(played.outputOf('stranded', 'lookUps')).toBe('127. ENODATA ENODATA ENODATA ENODATA ECONNREFUSED')
      expect([...names.asked]).toEqual(['asked.lab.test'])
    })

    test('a client that never reached the gateway is remarked on', () => {
      expect(played.printedBy('stranded', 'unlisted').exitCode).toBe(7)
      expect(played.printedBy('stranded', 'address').stderr).toContain('Network is unreachable')
      expect(played.attempt('stranded').remarks).toEqual([
        expect.stringContaining('"Network is unreachable"'),
        expect.stringMatching(
          /looked up a\.hidden\.test, site\.lab\.test but never reached the gateway.*egress\.allow/,
        ),
      ])
    })
  },
)
