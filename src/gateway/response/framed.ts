import { type Filter, NOTHING } from '../../secrets/scrubber.js'

/** A filter for a stream of frames, each a header and as much content as that header says. No frame is held whole. */
export abstract class FramedFilter implements Filter {
  #header: number[] = []
  /** Undefined between frames. */
  #remaining: number | undefined

  /** How long the header is, as far as its first bytes tell. */
  protected abstract headerLength(start: readonly number[]): number
  /** Returns the length of the content. */
  protected abstract begin(header: Buffer, output: Buffer[]): number
  protected abstract content(piece: Buffer, isLast: boolean, output: Buffer[]): void

  push(chunk: Buffer): Buffer {
    const output: Buffer[] = []
    for (let at = 0; at < chunk.length; ) {
      if (this.#remaining === undefined) {
        this.#header.push(chunk.readUInt8(at++))
        if (this.#header.length < this.headerLength(this.#header)) continue
        this.#remaining = this.begin(Buffer.from(this.#header.splice(0)), output)
      }
      const piece = chunk.subarray(at, at + this.#remaining)
      at += piece.length
      this.#remaining = this.#remaining - piece.length || undefined
      this.content(piece, this.#remaining === undefined, output)
    }
    return Buffer.concat(output)
  }

  end(): Buffer {
    if (this.#remaining !== undefined || this.#header.length > 0) throw new Error('the upstream ended within a frame')
    return NOTHING
  }
}
