import { STATE } from './state.js'

/** Runs after every main step, and has work only when that one was cancelled or killed. */
export async function main(dist: string): Promise<void> {
  const [id, dir, published] = [STATE.runId, STATE.runDir, STATE.published].map((name) => process.env[`STATE_${name}`])
  if (!id || !dir || published) return
  const { salvage } = await import('./salvage.js')
  await salvage(dist, id, dir)
}
