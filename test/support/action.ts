import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { removeContainersAfterwards } from './containers'
import { program } from './needs'
import { type ProcessOptions, startProcess } from './process'
import { type Project, REPOSITORY } from './project'
import { Records } from './records'
import { type ResultsService, startResultsService } from './results-service'
import { type Inputs, inputEnvironment, jobEnvironment, type WorkflowEvent } from './runner-environment'
import { parseCommandFile, readLog } from './workflow-commands'

export interface ActionOptions extends Omit<ProcessOptions, 'cwd' | 'input'> {
  inputs?: Inputs
  /** Default: a push. */
  event?: WorkflowEvent
  /** Pass one service to several jobs for them to share artifacts and caches. */
  service?: ResultsService
  /** The folder with action.yml. Default: this repository. */
  uses?: string
}

/** Starts the Action's main step, for a test that cancels it. `finished` comes after the post step, which always runs. */
export async function startAction(project: Project, options: ActionOptions = {}) {
  const { uses = REPOSITORY, inputs = {}, event = { name: 'push' } } = options
  const { runs, inputs: declaredInputs = {} } = parse(readFileSync(join(uses, 'action.yml'), 'utf8'))
  const service = options.service ?? (await startResultsService())
  const earlierArtifacts = service.artifacts()
  const jobFolder = mkdtempSync(join(project.root, 'job-'))
  const job = jobEnvironment(project, jobFolder, service, event)
  const env = { ...job, ...inputEnvironment(declaredInputs, inputs, job), ...options.env }
  removeContainersAfterwards(project)

  const startScript = (script: string, more = {}) =>
    startStep(project, jobFolder, [program(runs.using), join(uses, script)], { ...options, env: { ...env, ...more } })
  const started = startScript(runs.main)

  const finished = started.finished.then(async (main) => {
    const state = Object.fromEntries(Object.entries(main.state).map(([name, value]) => [`STATE_${name}`, value]))
    const post = runs.post ? await startScript(runs.post, { ...main.exported, ...state }).finished : undefined
    const artifacts = Object.fromEntries(
      Object.entries(service.artifacts()).filter(([name]) => !(name in earlierArtifacts)),
    )
    const logs = readLog(main.output + (post?.output ?? ''))
    const runDir = main.outputs['run-dir']
    return {
      ...logs,
      exitCode: main.exitCode,
      outputs: main.outputs,
      summary: main.summary + (post?.summary ?? ''),
      /** What this job uploaded: the text of each file by its path, by the artifact's name. */
      artifacts,
      /** The files of the one with the records. */
      artifact: artifacts[main.outputs['artifact-name'] ?? post?.outputs['artifact-name']],
      records: new Records(runDir ? project.path(runDir) : undefined, logs.log),
      main,
      post,
      service,
    }
  })
  return { ...started, finished }
}

/** Runs the Action's main and post steps as a runner does. */
export async function runAction(project: Project, options: ActionOptions = {}) {
  return (await startAction(project, options)).finished
}

/** Each step gets new, empty command files. */
function startStep(project: Project, jobFolder: string, command: string[], options: ProcessOptions) {
  const folder = mkdtempSync(join(jobFolder, 'step-'))
  const names = ['GITHUB_OUTPUT', 'GITHUB_STATE', 'GITHUB_ENV', 'GITHUB_PATH', 'GITHUB_STEP_SUMMARY']
  const files = Object.fromEntries(names.map((name) => [name, join(folder, name)]))
  for (const file of Object.values(files)) writeFileSync(file, '')
  const read = (name: string) => readFileSync(join(folder, name), 'utf8')

  const started = startProcess(project, command, { ...options, env: { ...files, ...options.env } })
  const finished = started.finished.then((ended) => ({
    ...ended,
    outputs: parseCommandFile(read('GITHUB_OUTPUT')),
    state: parseCommandFile(read('GITHUB_STATE')),
    exported: parseCommandFile(read('GITHUB_ENV')),
    summary: read('GITHUB_STEP_SUMMARY'),
  }))
  return { ...started, finished }
}
