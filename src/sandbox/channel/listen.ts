import { createServer, type Server, type Socket } from 'node:net'

/** Rejects if the address is taken. */
export function listen(host: string, port: number, onClient: (client: Socket) => void): Promise<Server> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, onClient)
  return new Promise((resolve, reject) => {
    server.on('error', reject).listen({ host, port, backlog: 4096 }, () => resolve(server))
  })
}

export function portOf(server: Server): number {
  return (server.address() as { port: number }).port
}
