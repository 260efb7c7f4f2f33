import { bitsOf, meantAddress } from './address.js'
import { type Destination, isAddress } from './destination.js'
import { type Entry, parseEntry } from './entry.js'

/** What an entry without a port covers: 80 and 443 where it lets traffic through, every port where it blocks. */
export type Reach = 'web' | 'every-port'

const WEB_PORTS = [80, 443]

export interface Listed<Tag> {
  readonly entry: Entry
  readonly reach: Reach
  readonly tag: Tag
}

/** The ports that an entry lets traffic through on. */
export function portsOf(entry: Entry): readonly number[] {
  return entry.port === undefined ? WEB_PORTS : [entry.port]
}

export function covers(entry: Entry, reach: Reach, port: number): boolean {
  return (reach === 'every-port' && entry.port === undefined) || portsOf(entry).includes(port)
}

/** Entries, indexed so that a look-up costs the same for ten as for ten thousand. */
export class EntrySet<Tag = undefined> {
  readonly #names = new Map<string, Listed<Tag>[]>()
  readonly #ranges = new Map<string, Listed<Tag>[]>()
  readonly #prefixLengths = new Set<number>()

  /** A set of entries that let traffic through, such as a secret's hosts. */
  static of(entries: readonly string[]): EntrySet {
    const set = new EntrySet()
    for (const text of entries) set.add(text, 'web', undefined)
    return set
  }

  add(text: string, reach: Reach, tag: Tag): Entry {
    const entry = parseEntry(text)
    const index = entry.kind === 'range' ? this.#ranges : this.#names
    const key = entry.kind === 'wildcard' ? `.${entry.key}` : entry.key
    const listed = index.get(key) ?? []
    listed.push({ entry, reach, tag })
    index.set(key, listed)
    if (entry.kind === 'range') this.#prefixLengths.add(key.length)
    return entry
  }

  get hasRanges(): boolean {
    return this.#ranges.size > 0
  }

  has(destination: Destination): boolean {
    return this.match(destination).length > 0
  }

  /** The entries that cover a name or an address on this port. For a name, the most exact come first. */
  match({ host, port }: Destination): Listed<Tag>[] {
    return this.onAnyPort(host).filter(({ entry, reach }) => covers(entry, reach, port))
  }

  onAnyPort(host: string): Listed<Tag>[] {
    const found: Listed<Tag>[] = []
    if (isAddress(host)) {
      const bits = this.hasRanges ? bitsOf(meantAddress(host)) : ''
      for (const length of this.#prefixLengths) {
        if (length <= bits.length) found.push(...(this.#ranges.get(bits.slice(0, length)) ?? []))
      }
      return found
    }
    for (let at = 0; at !== -1; at = host.indexOf('.', at + 1)) found.push(...(this.#names.get(host.slice(at)) ?? []))
    return found
  }
}
