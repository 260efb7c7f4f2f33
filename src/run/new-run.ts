import { randomBytes } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Outline } from '../plan/outline.js'
import { RUNS_FOLDER } from '../records/layout.js'
import { type RunRecord, SCHEMA_VERSION } from '../records/schema.js'

/** Ids sort by time. */
export function newRunId(): string {
  return `${new Date()
    .toISOString()
    .replace(/[-:.Z]/g, '')
    .replace('T', '-')}-${randomBytes(3).toString('hex')}`
}

/** The record of a run in which nothing has happened yet. */
export function blankRun(id: string, outline: Outline, source: RunRecord['source']): RunRecord {
  return {
    schemaVersion: SCHEMA_VERSION,
    id,
    ...outline,
    source,
    startedAt: new Date().toISOString(),
    result: 'incomplete',
    reasons: [],
    gaps: [],
    preparations: [],
    attempts: [],
  }
}

export async function defaultFolder(root: string, id: string): Promise<string> {
  const runs = join(root, RUNS_FOLDER)
  const home = dirname(runs)
  await mkdir(home, { recursive: true })
  // Keeps records out of commits, and out of a workspace that is the project's own folder.
  await writeFile(join(home, '.gitignore'), '*\n')
  return join(runs, id)
}
