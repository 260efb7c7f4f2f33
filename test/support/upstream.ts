import http from 'node:http'
import http2 from 'node:http2'
import https from 'node:https'
import { isIPv6 } from 'node:net'
import { type CertificateKind, certificateFor, testCa } from './certificates'
import { type AddressRange, labAddress } from './lab-address'
import { listen } from './listen'

export interface RecordedRequest {
  method: string
  url: string
  headers: http.IncomingHttpHeaders
  body: string
  bytes: Buffer
}

/** `incoming` is the live request, for its socket or, with `streaming`, its body. */
export type Handler = (
  request: RecordedRequest,
  response: http.ServerResponse,
  incoming: http.IncomingMessage,
) => unknown

export interface UpstreamOptions {
  /** 'h2' is HTTPS that offers both HTTP/2 and HTTP/1.1. Default 'https'. */
  protocol?: 'https' | 'http' | 'h2'
  /** The port that clients name. Default 443, or 80 for 'http'. */
  port?: number
  certificate?: CertificateKind
  /** Default: 200, with the body 'ok'. */
  handler?: Handler
  /** Calls the handler before the body has come, and records no body. */
  streaming?: boolean
}

/** A mock with a lab address of its own. Pass it in a run's `hosts`, so that its name resolves there. */
export async function labUpstream(
  name: string,
  options: UpstreamOptions & { range?: AddressRange; address?: string } = {},
) {
  const address = options.address ?? (await labAddress(options.range))
  const mock = await createMock(name, address, options)
  const { close } = await listen(mock.server, { address, port: mock.port })
  return { ...mock, close }
}

/** A mock on a loopback port, which works with any engine. Its `routes` go into an environment, as JSON. */
export async function routedUpstream(name: string, options: UpstreamOptions = {}) {
  const mock = await createMock(name, '127.0.0.1', options)
  const { port: localPort, close } = await listen(mock.server)
  const to = `127.0.0.1:${localPort}`
  const routes = { [`${name}:${mock.port}`]: options.protocol === 'http' ? to : { to, ca: testCa.file } }
  return { ...mock, localPort, routes, close }
}

async function createMock(name: string, address: string, options: UpstreamOptions) {
  const { protocol = 'https', handler = (_, response) => response.end('ok') } = options
  const scheme = protocol === 'http' ? 'http' : 'https'
  const port = options.port ?? (scheme === 'http' ? 80 : 443)
  const requests: RecordedRequest[] = []

  const server = await createServer(protocol, () => certificateFor([name, address], options.certificate))
  server.on('request', async (incoming: http.IncomingMessage, response: http.ServerResponse) => {
    const { method = '', url = '', headers } = incoming
    const request = { method, url, headers, body: '', bytes: Buffer.alloc(0) }
    // Recorded at once: the headers of a request that is cut short have still reached the upstream.
    requests.push(request)
    if (!options.streaming && !(await readBody(incoming, request))) return
    await handler(request, response, incoming)
  })

  const url = new URL(`${scheme}://${isIPv6(name) ? `[${name}]` : name}:${port}`).origin
  return { name, address, port, url, requests, server }
}

async function createServer(protocol: UpstreamOptions['protocol'], certificate: () => Promise<https.ServerOptions>) {
  if (protocol === 'http') return http.createServer()
  const { key, cert } = await certificate()
  return protocol === 'h2'
    ? http2.createSecureServer({ key, cert, allowHTTP1: true })
    : https.createServer({ key, cert })
}

/** Records as much of the body as came, and returns whether that was all of it. */
async function readBody(incoming: http.IncomingMessage, request: RecordedRequest) {
  const chunks: Buffer[] = []
  try {
    for await (const chunk of incoming) chunks.push(chunk)
    return true
  } catch {
    return false
  } finally {
    request.bytes = Buffer.concat(chunks)
    request.body = request.bytes.toString()
  }
}
