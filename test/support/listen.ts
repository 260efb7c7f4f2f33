import { once } from 'node:events'
import type { AddressInfo, Server, Socket } from 'node:net'
import { afterThisFile } from './cleanup'

/** Starts any kind of server, by default on a free loopback port. It is closed when the test file ends. */
export async function listen(server: Server, { address = '127.0.0.1', port = 0 } = {}) {
  const sockets = new Set<Socket>()
  server.on('connection', (socket) => {
    sockets.add(socket)
    socket.once('close', () => sockets.delete(socket))
  })
  await once(server.listen(port, address), 'listening')

  async function close() {
    const closed = new Promise((resolve) => server.close(resolve))
    for (const socket of sockets) socket.destroy()
    await closed
  }
  afterThisFile(close)
  return { port: (server.address() as AddressInfo).port, close }
}
