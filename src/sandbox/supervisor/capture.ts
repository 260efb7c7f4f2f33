import type { Server, Socket } from 'node:net'
import { setImmediate as afterPoll } from 'node:timers/promises'
import { listen } from '../channel/listen.js'
import type { Origin } from '../channel/protocol.js'
import { LIMITS } from '../limits.js'
import { statusOf } from './proc.js'
import { senderOf } from './socket-owner.js'

interface Lease {
  readonly listeners: Map<number, Promise<Server | undefined>>
  /** Those that a client has used, or may use next without asking again. */
  readonly neededPorts: Set<number>
  /** The processes that looked the name up, and so may remember its address. 0 stands for one that was not found. */
  readonly askers: Set<number>
  party: Origin['party']
  /** Look-ups that no connection has followed yet. */
  awaited: number
  /** When the ports that are not needed are let go. */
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
 * and the others only until it has chosen one. Clients that heed the proxy variables look nothing up.
 */
export class Capture {
  readonly #addresses = new Map<string, string>()
  readonly #leases = new Map<string, Lease>()
  /** For each name that no client has reached since, the ports that a server of the sandbox's own held. */
  readonly #hidden = new Map<string, Set<number>>()
  /** A port cannot be listened on anew until this has settled. */
  #closing = Promise.resolve()
  #poll?: NodeJS.Timeout

  constructor(
    private readonly ports: ReadonlySet<number>,
    private readonly onClient: (client: Socket, origin: Origin) => void,
  ) {}

  get names(): string[] {
    return [...this.#addresses.keys()]
  }

  get remarks(): string[] {
    const remarks = [...this.#hidden].map(
      ([name, ports]) =>
        `A server in the sandbox held port ${[...ports].join(', ')} when ${name} was looked up. A client that ignores ` +
        'the proxy variables reaches that server there, not the gateway. Bind the server to 127.0.0.1.',
    )
    const isFull = this.#addresses.size >= LIMITS.names
    const full = `The sandbox looked up ${LIMITS.names} different names. Further ones were not answered.`
    return [...(isFull ? [full] : []), ...remarks.slice(0, 3)]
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
      else if (now > lease.spareUntil) this.#release(name, lease, lease.neededPorts)
    }
    if (this.#leases.size > 0) return
    clearInterval(this.#poll)
    this.#poll = undefined
  }

  #allot(name: string): string | undefined {
    const count = this.#addresses.size
    if (count >= LIMITS.names) return undefined
    const address = `127.128.${Math.floor(count / 250)}.${(count % 250) + 1}`
    this.#addresses.set(name, address)
    return address
  }

  #renew(name: string): Lease {
    const lease: Lease = this.#leases.get(name) ?? {
      listeners: new Map(),
      neededPorts: new Set(),
      askers: new Set(),
      party: 'agent',
      awaited: 0,
      spareUntil: 0,
    }
    lease.awaited++
    lease.spareUntil = Date.now() + AWAIT_CLIENT_MS
    // Set anew, so that the first in the map is the one least recently asked for.
    this.#leases.delete(name)
    this.#leases.set(name, lease)
    const [oldest] = this.#leases
    if (oldest && this.#leases.size > LIMITS.capturedNames) this.#release(...oldest)
    return lease
  }

  async #listen(host: string, address: string, port: number, lease: Lease): Promise<Server | undefined> {
    const accept = (client: Socket): void => {
      // A redirect often leads from HTTP to HTTPS.
      lease.neededPorts.add(port).add(port === 80 ? 443 : port)
      lease.awaited = Math.max(lease.awaited - 1, 0)
      lease.spareUntil = Math.min(lease.spareUntil, Date.now() + AWAIT_OTHER_PORT_MS)
      if (lease.awaited === 0) this.#release(host, lease, lease.neededPorts)
      this.#hidden.delete(host)
      this.onClient(client, { party: lease.party, target: { host, port } })
    }
    await this.#closing
    return listen(address, port, accept).catch(() => {
      lease.listeners.delete(port)
      this.#hidden.set(host, (this.#hidden.get(host) ?? new Set<number>()).add(port))
      return undefined
    })
  }

  #release(name: string, lease: Lease, keep?: ReadonlySet<number>): void {
    lease.awaited = 0
    for (const [port, listener] of lease.listeners) {
      if (keep?.has(port)) continue
      lease.listeners.delete(port)
      // A client that has sent and gone may still wait to be accepted, which the next poll for input sees to.
      this.#closing = Promise.all([listener, afterPoll(), this.#closing]).then(([server]) => void server?.close())
    }
    if (lease.listeners.size === 0) this.#leases.delete(name)
  }
}
