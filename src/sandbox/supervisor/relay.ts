import type { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { encodeFrame } from '../channel/frames.js'
import type { Peer } from '../channel/peer.js'
import type { Opening, Origin } from '../channel/protocol.js'
import { LIMITS } from '../limits.js'

/** How an encrypted close_notify begins: in TLS 1.3 (RFC 8446 §5.2), and in 1.2 with AES-GCM and with ChaCha20. */
const CLOSE_NOTIFY_HEADERS = ['1703030013', '150303001a', '1503030012'].map((hex) => Buffer.from(hex, 'hex'))

/** Carries clients' connections to the host. */
export class Relay {
  #lastId = 0
  #open = 0

  constructor(
    private readonly dial: () => Duplex,
    private readonly host: Peer,
    private readonly remark: (text: string) => void,
  ) {}

  /** `identify` may be costly, so it is called only for a connection that is taken. */
  carry(client: Socket, identify: () => Origin): void {
    client.on('error', () => {})
    if (this.#open >= LIMITS.connections) {
      this.remark(`The sandbox had ${LIMITS.connections} connections open at once. Further ones were reset.`)
      client.resetAndDestroy()
      return
    }
    const id = ++this.#lastId
    const opening: Opening = { kind: 'relay', id, ...identify() }
    const upstream = this.dial()
    this.#open++
    upstream.write(encodeFrame(opening))
    client.pipe(upstream)
    upstream.pipe(client, { end: false })

    let previous: Buffer | undefined
    let last: Buffer | undefined
    upstream.on('data', (chunk: Buffer) => {
      previous = last
      last = chunk
    })

    const reset = (): void => {
      // libuv refuses to reset a socket while its shutdown is pending.
      if (client.writableEnded) client.destroySoon()
      else if (!client.destroyed) client.resetAndDestroy()
    }
    upstream.once('end', async () => {
      const aborted = await this.host.call('wasAborted', id).catch(() => true)
      // TLS on the host takes over the socket and ends it unseen, so there the bytes have to tell.
      if (aborted && !endsWithCloseNotify(previous, last)) client.write('', reset)
      else client.end()
    })
    upstream.on('error', () => {})
    upstream.once('close', () => {
      // Nobody takes the client's bytes any more, and unread they would hide its end.
      client.unpipe().resume()
      if (!upstream.readableEnded) reset()
    })
    client.once('close', async () => {
      // The host hears of an abort first, or it would take the closing stream for a clean end.
      const clean = client.readableEnded && client.writableFinished
      if (!clean) await this.host.call('abort', id).catch(() => {})
      if (!clean || upstream.writableFinished) upstream.destroy()
      if (upstream.destroyed) this.#open--
      else upstream.once('close', () => this.#open--)
    })
  }
}

function endsWithCloseNotify(...chunks: (Buffer | undefined)[]): boolean {
  const tail = Buffer.concat(chunks.flatMap((chunk) => chunk?.subarray(-64) ?? []))
  return CLOSE_NOTIFY_HEADERS.some((header) => {
    const start = tail.length - header.length - header.readUInt16BE(3)
    return start >= 0 && header.equals(tail.subarray(start, start + header.length))
  })
}
