/** Keeps the most recently used items. Under a wildcard the sandbox chooses the keys, and can make up any number. */
export class Cache<Item> {
  readonly #items = new Map<string, Item>()
  readonly #size: number
  readonly #retire: (item: Item) => void

  constructor(size: number, retire: (item: Item) => void = () => {}) {
    this.#size = size
    this.#retire = retire
  }

  obtain(key: string, make: () => Item): Item {
    const known = this.#items.get(key)
    if (known !== undefined && this.#items.size < this.#size) return known
    const item = known ?? make()
    this.#items.delete(key)
    this.#items.set(key, item)
    for (const [oldest, retired] of this.#items) {
      if (this.#items.size <= this.#size) break
      this.#items.delete(oldest)
      this.#retire(retired)
    }
    return item
  }

  /** Does nothing when another item has taken its place. */
  forget(key: string, item: Item): void {
    if (this.#items.get(key) === item) this.#items.delete(key)
  }

  clear(): void {
    for (const item of this.#items.values()) this.#retire(item)
    this.#items.clear()
  }
}
