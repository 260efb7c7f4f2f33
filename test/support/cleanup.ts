import { mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const pending: Array<() => unknown> = []

/** Runs when the test file ends, last in first out. So a mock or a project can be made in a hook or in a test alike. */
export function afterThisFile(step: () => unknown) {
  pending.push(step)
}

export async function cleanUp() {
  const failures: unknown[] = []
  for (const step of pending.splice(0).reverse()) {
    try {
      await step()
    } catch (error) {
      failures.push(error)
    }
  }
  if (failures.length > 0) throw new AggregateError(failures, 'Cleaning up after the test file failed')
}

/** With KEEP_TEST_FILES=1 it stays behind, to be looked at. */
export function temporaryFolder(purpose: string) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), `lab-${purpose}-`)))
  if (!process.env.KEEP_TEST_FILES) afterThisFile(() => rm(folder, { recursive: true, force: true }))
  return folder
}
