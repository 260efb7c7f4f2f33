/** What the main step leaves for the post step. The runner hands each back as STATE_<name>. */
export const STATE = { runId: 'run_id', runDir: 'run_dir', published: 'published' } as const
