import { appendFile, readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { error, setOutput, warning } from '@actions/core'
import { glob } from 'tinyglobby'
import { messageOf } from '../failure/failure.js'
import { relativePath } from '../plan/site.js'
import { ATTEMPT_FILES, FILES } from '../records/layout.js'
import type { AttemptRecord, RunRecord } from '../records/schema.js'
import type { Caller } from '../run/caller.js'
import type { Finished } from '../run/conclusion.js'
import { type Inputs, WORKSPACE } from './inputs.js'

/** GitHub shows no more than this many of a kind, and this much of each. */
const MOST_ANNOTATIONS = 10
const ANNOTATION_LIMIT = 4000

/** Shows a finished run in its job: outputs, annotations, the summary and the artifact. */
export async function publishToJob(
  caller: Caller,
  { run, dir }: Finished,
  inputs: Inputs,
  root: string,
): Promise<void> {
  setOutputs(run, dir)
  annotate(caller, run, root)
  const { GITHUB_STEP_SUMMARY } = process.env
  if (GITHUB_STEP_SUMMARY) await appendFile(GITHUB_STEP_SUMMARY, await readFile(join(dir, FILES.summary)))
  await upload(inputs.artifactName ?? `reeval-${run.id}`, resolve(dir)).catch((thrown: unknown) => {
    warning(caller.log.safe(`The records were not uploaded: ${messageOf(thrown)}\nThey are in ${dir}.`))
  })
}

function setOutputs({ result, attempts }: RunRecord, dir: string): void {
  const having = (status: AttemptRecord['status']): number =>
    attempts.filter((attempt) => attempt.status === status).length
  const refusals = attempts.flatMap(({ egress }) => [
    ...egress.refused.map(({ count }) => count),
    egress.omitted?.refused ?? 0,
  ])
  setOutput('result', result)
  setOutput('passed', having('passed'))
  setOutput('failed', having('failed'))
  setOutput('errors', having('error'))
  setOutput(
    'refused',
    refusals.reduce((sum, count) => sum + count, 0),
  )
  setOutput('run-dir', resolve(dir))
}

function annotate({ log }: Caller, run: RunRecord, root: string): void {
  const firstOfCell = new Map<string, AttemptRecord>()
  for (const attempt of run.attempts) {
    if (['failed', 'error'].includes(attempt.status) && !firstOfCell.has(attempt.cell))
      firstOfCell.set(attempt.cell, attempt)
  }
  // A failure that the gates allow for is still worth a look, but must not read as the cause of a red job.
  const note = run.result === 'passed' ? warning : error
  for (const cell of run.cells.filter(({ id }) => firstOfCell.has(id)).slice(0, MOST_ANNOTATIONS)) {
    const { status, message = '', at } = firstOfCell.get(cell.id) as AttemptRecord
    const { file, line } = at ?? cell
    note(log.safe(message).slice(0, ANNOTATION_LIMIT), {
      title: log.safe(`${cell.eval} (${cell.environment}, ${cell.harness}): ${status}`),
      file: log.safe(relativePath(WORKSPACE, join(root, file))),
      startLine: line,
    })
  }
}

async function upload(name: string, dir: string): Promise<void> {
  // Only our own files, which are masked: `out` may be a folder that holds others.
  const ours = [...Object.values(FILES), ...Object.values(ATTEMPT_FILES).map((file) => `${FILES.attempts}/*/${file}`)]
  const [files, { default: artifacts }] = await Promise.all([
    glob(ours, { cwd: dir, absolute: true, expandDirectories: false, followSymbolicLinks: false }),
    import('@actions/artifact'),
  ])
  await artifacts.uploadArtifact(name, files, dir)
}
