/** Calls for the same key share one piece of work, and its failure too. */
export function once<T>(made: Map<string, Promise<T>>, key: string, make: () => Promise<T>): Promise<T> {
  const work = made.get(key) ?? make()
  made.set(key, work)
  return work
}
