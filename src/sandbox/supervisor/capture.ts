import type { Server, Socket } from 'node:net'
import { listen } from '../channel/listen.js'
import type { Origin } from '../channel/protocol.js'
import { LIMITS } from '../limits.js'
import { statusOf } from './proc.js'
import { senderOf } from './socket-owner.js'

interface Lease {
  readonly listeners: Map<number, Promise<Server | undefined>>
  readonly usedPorts: Set<number>
  /** The processes that looked the name up, and so may remember its address. 0 stands for one that was not found. */
  readonly askers: Set<number>
  party: Origin['party']
  /** When the ports that no client has used are let go. */
  spareUntil: number
}

const AWAIT_CLIENT_MS = 30_000
const AWAIT_OTHER_PORT_MS = 2000
const UNKNOWN_ASKER_MS = 60_000
const POLL_MS = 20

/**
 * Gives each name a loopback address, and takes the connections made to it.
 *
 * While anything listens on a port, Linux refuses 0.0.0.0 on that port to the agent's own server, and SO_REUSEPORT
 * helps only if that server sets it too. So a name's ports are held only from its look-up until the asker ends,
 * and those that it does not use for less. Clients that heed the proxy variables look nothing up.
 */
export class Capture {
  readonly #addresses = new Map<string, string>()
  readonly #leases = new Map<string, Lease>()
  #poll?: NodeJS.Timeout

  constructor(
    private readonly ports: ReadonlySet<number>,
    private readonly onClient: (client: Socket, origin: Origin) => void,
    private readonly remark: (text: string) => void,
  ) {}

  get names(): string[] {
    return [...this.#addresses.keys()]
  }

  /** Resolves once a client can connect. Undefined past the limit on names. */
  async addressFor(name: string, askerPort: number): Promise<string | undefined> {
    const address = this.#addresses.get(name) ?? this.#allot(name)
    if (!address) return undefined
    const lease = this.#renew(name)
    const asker = senderOf(askerPort)
    lease.askers.add(asker?.pid ?? 0)
    lease.party = asker?.party ?? 'agent'
    for (const port of this.ports) {
      if (!lease.listeners.has(port)) lease.listeners.set(port, this.#listen(name, address, port, lease))
    }
    this.#poll ??= setInterval(() => this.releaseIdle(), POLL_MS)
    await Promise.all(lease.listeners.values())
    return address
  }

  releaseIdle(): void {
    const now = Date.now()
    const running = new Map<number, boolean>()
    for (const [name, lease] of this.#leases) {
      for (const pid of lease.askers) {
        if (pid !== 0 && !running.has(pid)) running.set(pid, statusOf(pid) !== undefined)
        if (pid === 0 ? now > lease.spareUntil + UNKNOWN_ASKER_MS : !running.get(pid)) lease.askers.delete(pid)
      }
      if (lease.askers.size === 0) this.#release(name, lease)
      else if (now > lease.spareUntil) this.#release(name, lease, lease.usedPorts)
    }
    if (this.#leases.size > 0) return
    clearInterval(this.#poll)
    this.#poll = undefined
  }

  #allot(name: string): string | undefined {
    const count = this.#addresses.size
    if (count >= LIMITS.names) {
      this.remark(`The sandbox looked up ${LIMITS.names} different names. Further ones were not answered.`)
      return undefined
    }
    const address = `127.128.${Math.floor(count / 250)}.${(count % 250) + 1}`
    this.#addresses.set(name, address)
    return address
  }

  #renew(name: string): Lease {
    const fresh = { listeners: new Map(), usedPorts: new Set<number>(), askers: new Set<number>(), spareUntil: 0 }
    const lease: Lease = this.#leases.get(name) ?? { ...fresh, party: 'agent' }
    lease.spareUntil = Date.now() + AWAIT_CLIENT_MS
    // Set anew, so that the first in the map is the one least recently asked for.
    this.#leases.delete(name)
    this.#leases.set(name, lease)
    const [oldest] = this.#leases
    if (oldest && this.#leases.size > LIMITS.capturedNames) this.#release(...oldest)
    return lease
  }

  #listen(host: string, address: string, port: number, lease: Lease): Promise<Server | undefined> {
    const accept = (client: Socket): void => {
      lease.usedPorts.add(port)
      lease.spareUntil = Math.min(lease.spareUntil, Date.now() + AWAIT_OTHER_PORT_MS)
      this.onClient(client, { party: lease.party, target: { host, port } })
    }
    return listen(address, port, accept).catch(() => {
      lease.listeners.delete(port)
      this.remark(
        `A server in the sandbox held port ${port} while a name was looked up. A client that ignores the proxy ` +
          'variables reaches that server on this port, not the gateway. Bind the server to 127.0.0.1.',
      )
      return undefined
    })
  }

  #release(name: string, lease: Lease, keep?: ReadonlySet<number>): void {
    for (const [port, listener] of lease.listeners) {
      if (keep?.has(port)) continue
      lease.listeners.delete(port)
      // A client that has sent and gone may still wait to be accepted, which the next poll for input sees to.
      void listener.then((server) => setImmediate(() => server?.close()))
    }
    if (lease.listeners.size === 0) this.#leases.delete(name)
  }
}
