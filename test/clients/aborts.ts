import type { Socket } from 'node:net'
import { routedUpstream } from '../support'
import type { UpstreamOptions } from '../support/upstream'
import { routesOf, type Scene } from './driving'

const FRAMINGS = {
  length: ['Content-Length: 9\r\n\r\nhalf', '-done'],
  chunked: ['Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n', '5\r\n-done\r\n0\r\n\r\n'],
  // Only the way in which the connection ends tells this body from a whole one.
  close: ['\r\nhalf', '-done'],
}

/** Answers /FRAMING/whole in full, and resets the connection halfway through /FRAMING/cut. */
async function dyingUpstream(name: string, protocol: UpstreamOptions['protocol']) {
  const connections = new Map<number | undefined, Socket>()
  const mock = await routedUpstream(name, {
    protocol,
    handler({ url }, _, { socket }) {
      const [, framing, fate] = url.split('/')
      const [first, rest = ''] = FRAMINGS[framing as keyof typeof FRAMINGS]
      const connection = connections.get(socket.remotePort)
      socket.write(`HTTP/1.1 200 OK\r\nConnection: close\r\n${first}`)
      setTimeout(() => (fate === 'whole' ? socket.end(rest) : connection?.resetAndDestroy()), 20)
    },
  })
  mock.server.on('connection', (socket: Socket) => connections.set(socket.remotePort, socket))
  return mock
}

const HOSTS = ['https://brokered.lab.test', 'https://tunnelled.lab.test', 'http://plain.lab.test']

export const CUT_URLS = HOSTS.flatMap((host) =>
  Object.keys(FRAMINGS).flatMap((framing) => [`${host}/${framing}/whole`, `${host}/${framing}/cut`]),
)

export const CUT_OUTCOMES = Object.fromEntries(
  CUT_URLS.map((url) => [url, url.endsWith('whole') ? 'half-done' : 'aborted']),
)

export const outcomesIn = (output: string) =>
  Object.fromEntries(output.split('\n').map((line, index) => [CUT_URLS[index], line]))

export const curlEach = (flags: string) =>
  `for url in ${CUT_URLS.join(' ')}; do body=$(curl -fsS ${flags} $url) && echo $body || echo aborted; done`

/** What a scene needs to reach CUT_URLS. */
export async function dyingUpstreams(): Promise<Omit<Scene, 'steps'>> {
  const brokered = await dyingUpstream('brokered.lab.test', 'https')
  const tunnelled = await dyingUpstream('tunnelled.lab.test', 'https')
  const plain = await dyingUpstream('plain.lab.test', 'http')
  // A route with no `ca` is passed through unread.
  const routes = { ...routesOf(brokered, plain), [tunnelled.name]: `127.0.0.1:${tunnelled.localPort}` }
  return { environment: { routes }, secrets: { KEY: { hosts: [brokered.name] } } }
}
