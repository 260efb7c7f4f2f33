import { buffer } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import * as grpc from '@grpc/grpc-js'
import { pack } from 'tar-stream'
import { WebSocketServer } from 'ws'
import { afterThisFile, certificateFor, type Handler, routedUpstream, testCa } from '../support'
import { demanding } from '../support/mirrors'
import { KEY } from './driving'

async function tarball(path: string, text: string) {
  const archive = pack()
  archive.entry({ name: path }, text)
  archive.finalize()
  return gzipSync(await buffer(archive))
}

/** A flat apt repository with one package, which installs /NAME.txt. */
export async function aptRepository(name: string, text: string): Promise<Handler> {
  const control = `Package: ${name}\nVersion: 1.0\nArchitecture: all\nMaintainer: lab\nDescription: lab\n`
  const members = {
    'debian-binary': Buffer.from('2.0\n'),
    'control.tar.gz': await tarball('./control', control),
    'data.tar.gz': await tarball(`./${name}.txt`, text),
  }
  const ar = Object.entries(members).flatMap(([file, data]) => {
    const header = `${file.padEnd(16)}${'0'.padEnd(12)}0     0     100644  ${String(data.length).padEnd(10)}\`\n`
    return [Buffer.from(header), data, Buffer.from('\n'.repeat(data.length % 2))]
  })
  const deb = Buffer.concat([Buffer.from('!<arch>\n'), ...ar])
  const digest = Buffer.from(await crypto.subtle.digest('SHA-256', deb)).toString('hex')
  const index = `${control}Filename: package.deb\nSize: ${deb.length}\nSHA256: ${digest}\n`
  return ({ url }, response) => {
    const body = { '/lab/Packages': index, '/package.deb': deb }[url]
    return response.writeHead(body ? 200 : 404).end(body)
  }
}

/** Its two-way call answers each message as it comes, and ends with a trailer. */
export async function grpcEcho(name: string) {
  const codec = { serialize: (text: string) => Buffer.from(text), deserialize: String }
  const server = new grpc.Server()
  const chat = (call: grpc.ServerDuplexStream<string, string>) => {
    if (call.metadata.get('authorization')[0] !== `Bearer ${KEY}`) {
      return void call.emit('error', { code: grpc.status.UNAUTHENTICATED })
    }
    call.on('data', (text) => call.write(`heard ${text}`))
    call.on('end', () => call.end(grpc.Metadata.fromHttp2Headers({ 'x-last': 'trailer' })))
  }
  server.register('/lab.Echo/Chat', chat, codec.serialize, codec.deserialize, 'bidi')
  const { key, cert } = await certificateFor(name)
  const pair = { private_key: Buffer.from(key), cert_chain: Buffer.from(cert) }
  const port = await new Promise((resolve, reject) =>
    server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createSsl(null, [pair]), (error, bound) =>
      error ? reject(error) : resolve(bound),
    ),
  )
  afterThisFile(() => server.forceShutdown())
  return { name, routes: { [name]: { to: `127.0.0.1:${port}`, ca: testCa.file } } }
}

/**
 * A WebSocket that echoes, and server-sent events at /events. The second event waits for a request to /next, so a
 * client gets both only if the first was not held back.
 */
export async function liveUpstream(name: string) {
  let sendNext = () => {}
  const handler: Handler = ({ url }, response) => {
    if (url === '/next') return response.end(sendNext)
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: one\n\n')
    sendNext = () => response.end('data: two\n\n')
    return undefined
  }
  const mock = await routedUpstream(name, { handler: demanding(KEY, handler) })
  const sockets = new WebSocketServer({ noServer: true, perMessageDeflate: true })
  mock.server.on('upgrade', (request, socket, head) => {
    if (request.headers.authorization !== `Bearer ${KEY}`) return void socket.end('HTTP/1.1 401 Unauthorized\r\n\r\n')
    sockets.handleUpgrade(request, socket, head, (peer) => peer.on('message', (text) => peer.send(`heard ${text}`)))
  })
  return mock
}
