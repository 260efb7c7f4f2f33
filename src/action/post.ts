import { stateOf } from './state.js'

/** Runs after every main step, and has work only when that one was cancelled or killed. */
export async function main(dist: string): Promise<void> {
  const [id, dir] = [stateOf('runId'), stateOf('runDir')]
  if (!id || !dir || stateOf('delivered')) return
  const { salvage } = await import('./salvage.js')
  await salvage(dist, id, dir)
}
