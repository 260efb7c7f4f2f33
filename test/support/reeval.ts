import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { removeContainersAfterwards } from './containers'
import { type ProcessOptions, startProcess } from './process'
import { type Project, REPOSITORY } from './project'
import { defaultRunFolders, Records } from './records'

export interface ReevalOptions extends ProcessOptions {
  /** The Node to run it on, such as `program('node24')`. By default the one that runs the tests. */
  node?: string
}

/** Starts the bundled command, for a test that signals it or looks at it while it runs. */
export function startReeval(project: Project, args: string[], options: ReevalOptions = {}) {
  const cwd = project.path(options.cwd ?? '.')
  const earlierRuns = defaultRunFolders(cwd)
  removeContainersAfterwards(project)
  const command = [options.node ?? process.execPath, join(REPOSITORY, 'dist/reeval.js'), ...args]
  const started = startProcess(project, command, options)

  const finished = started.finished.then((ended) => {
    const named = folderNamedIn(args)
    const folder = named ? resolve(cwd, named) : defaultRunFolders(cwd).find((run) => !earlierRuns.includes(run))
    return Object.assign(new Records(folder, ended.output), ended)
  })
  return { ...started, finished }
}

/** Runs the bundled command to its end. */
export function reeval(project: Project, args: string[], options: ReevalOptions = {}) {
  return startReeval(project, args, options).finished
}

function folderNamedIn(args: string[]) {
  const options = { out: { type: 'string' }, resume: { type: 'string' } } as const
  const { out, resume } = parseArgs({ args, options, strict: false }).values
  return [out, resume].find((value) => typeof value === 'string')
}
