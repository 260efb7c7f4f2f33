import type { Duplex } from 'node:stream'
import { messageOf } from '../../failure/failure.js'
import { LIMITS } from '../limits.js'
import { encodeFrame, readFrames } from './frames.js'

interface Message {
  id: number
  method?: string
  value?: unknown
  error?: unknown
}

/** The stream closed before the answer came. */
export class Disconnected extends Error {}

/** Calls in both directions over one stream. */
export class Peer {
  readonly closed: Promise<void>
  readonly #stream: Duplex
  readonly #handlers: object
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  #lastId = 0

  constructor(stream: Duplex, handlers: object) {
    this.#stream = stream
    this.#handlers = handlers
    this.closed = new Promise((resolve) => stream.once('close', () => resolve()))
    stream.on('error', () => {}).on('end', () => stream.destroy())
    stream.once('close', () => {
      for (const { reject } of this.#waiting.values()) reject(new Disconnected())
    })
    readFrames(stream, LIMITS.messageBytes, (message) => {
      this.#receive(message as Message)
      return true
    })
  }

  call(method: string, value: unknown): Promise<unknown> {
    if (this.#stream.destroyed) return Promise.reject(new Disconnected())
    const id = ++this.#lastId
    return new Promise((resolve, reject) => {
      this.#stream.write(encodeFrame({ id, method, value }))
      this.#waiting.set(id, { resolve, reject })
    })
  }

  #receive({ id, method, value, error }: Message): void {
    if (typeof id !== 'number') throw new Error('a message without an id')
    if (method !== undefined) return void this.#answer(id, method, value)
    const waiting = this.#waiting.get(id)
    this.#waiting.delete(id)
    if (error === undefined) waiting?.resolve(value)
    else waiting?.reject(new Error(String(error)))
  }

  async #answer(id: number, method: string, argument: unknown): Promise<void> {
    let answer: Message
    try {
      if (!Object.hasOwn(this.#handlers, method)) throw new Error('no such call')
      answer = { id, value: await Reflect.get(this.#handlers, method)(argument) }
    } catch (error) {
      answer = { id, error: messageOf(error) }
    }
    // A peer that asks and never reads must not fill our memory with answers.
    if (this.#stream.writableLength > 4 * LIMITS.messageBytes) this.#stream.destroy()
    else this.#stream.write(encodeFrame(answer))
  }
}
