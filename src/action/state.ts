/** What the main step leaves for the post step. */
export const STATE = { runId: 'run_id', runDir: 'run_dir', shown: 'shown', delivered: 'delivered' } as const

/** Not `getState` of @actions/core, which takes longer to load than the post step has work for. */
export function stateOf(name: keyof typeof STATE): string | undefined {
  return process.env[`STATE_${STATE[name]}`]
}
