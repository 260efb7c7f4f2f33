// Files' contents travel as base64, a page at a time, since the gateway waits while the host parses a message.

import { LIMITS } from '../limits.js'
import type { FileChange, FileState } from '../sandbox.js'

type SentState = Omit<FileState, 'data'> & { data: string }
type WithFiles = { files: FileChange[] }

export interface Page {
  readonly files: { path: string; before?: SentState; after?: SentState }[]
  /** What to ask for to get the next page. */
  readonly next?: number
}

export type Sent<Whole extends WithFiles> = Omit<Whole, 'files'> & Page

const PAGE_BYTES = 1024 * 1024
const FILE_OVERHEAD = 200

/** The supervisor's files that the host has yet to ask for. */
export class Pages {
  readonly #waiting = new Map<number, FileChange[]>()
  #last = 0

  sent<Whole extends WithFiles>(whole: Whole): Sent<Whole> {
    return { ...whole, ...this.#take([...whole.files]) }
  }

  page(number: number): Page {
    const files = this.#waiting.get(number) ?? []
    this.#waiting.delete(number)
    return this.#take(files)
  }

  #take(rest: FileChange[]): Page {
    let count = 0
    for (let bytes = 0; count < rest.length && bytes < PAGE_BYTES; count++) bytes += sizeOf(rest[count] as FileChange)
    const files = rest
      .splice(0, count)
      .map(({ path, before, after }) => ({ path, before: encode(before), after: encode(after) }))
    if (rest.length === 0) return { files }
    this.#waiting.set(++this.#last, rest)
    return { files, next: this.#last }
  }
}

export async function received<Whole extends WithFiles>(
  { next, files: first, ...whole }: Sent<Whole>,
  pageOf: (number: number) => Promise<Page>,
): Promise<Omit<Sent<Whole>, keyof Page> & WithFiles> {
  const files: FileChange[] = []
  let bytes = 0
  for (let page: Page = { files: first, next }; ; page = await pageOf(page.next)) {
    for (const { path, before, after } of page.files) {
      const file = { path, before: decode(before), after: decode(after) }
      files.push(file)
      bytes += sizeOf(file)
    }
    requireWithinLimit(bytes)
    if (page.next === undefined) return { ...whole, files }
  }
}

export function requireWithinLimit(bytes: number): void {
  if (bytes > LIMITS.messageBytes) throw new Error('The sandbox sent more files than its limits allow.')
}

export function sizeOf({ path, before, after }: FileChange): number {
  return FILE_OVERHEAD + path.length + (before?.data.length ?? 0) + (after?.data.length ?? 0)
}

function encode(state?: FileState): SentState | undefined {
  return state && { ...state, data: state.data.toString('base64') }
}

function decode(state?: SentState): FileState | undefined {
  return state && { ...state, data: Buffer.from(state.data, 'base64') }
}
