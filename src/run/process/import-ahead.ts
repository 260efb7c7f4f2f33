import { setImmediate } from 'node:timers/promises'

/**
 * Loads libraries that will be needed later, one by one, for as long as this thread would only wait. On a new machine,
 * the user's files take long to compile. A library that fails to load is reported where it is used.
 */
export async function importAhead(
  waiting: Promise<unknown>,
  imports: readonly (() => Promise<unknown>)[],
): Promise<void> {
  let isWaiting = true
  const end = (): void => {
    isWaiting = false
  }
  waiting.then(end, end)
  for (const next of imports) {
    await setImmediate()
    if (isWaiting) await next().catch(() => {})
  }
}
