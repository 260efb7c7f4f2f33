import { appendFile, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const { GITHUB_WORKSPACE, GITHUB_STEP_SUMMARY, RUNNER_TEMP } = process.env

export const WORKSPACE = GITHUB_WORKSPACE ?? process.cwd()

/** The runner empties it after each job, also when we were killed. */
export const TEMP = RUNNER_TEMP ?? tmpdir()

export async function scratchFolder(): Promise<{ path: string } & AsyncDisposable> {
  const path = await mkdtemp(join(TEMP, 'reeval-'))
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) }
}

export async function addToSummary(markdown: string): Promise<void> {
  if (GITHUB_STEP_SUMMARY) await appendFile(GITHUB_STEP_SUMMARY, markdown)
}
