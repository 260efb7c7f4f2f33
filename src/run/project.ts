import { UsageError } from '../failure/failure.js'
import type { Declarations } from '../plan/declarations.js'
import type { Outline } from '../plan/outline.js'
import { type Plan, withGraders } from '../plan/plan.js'
import type { Policies } from '../plan/policies.js'
import { findProject, type Project } from '../plan/project.js'
import { refuseKnownValues, reviewPlainValues } from '../plan/secret-values.js'
import type { Selection } from '../plan/selection.js'
import { withKeyAtHand } from '../plan/subscription.js'
import type { HostFiles } from '../sandbox/host-files/host-files.js'
import type { Caller } from './process/caller.js'
import { ThreadPool } from './threads/thread-pool.js'

/** A project that is loaded and planned. */
export interface LoadedProject extends Caller, Disposable {
  readonly project: Project
  readonly modules: Declarations['modules']
  readonly plan: Plan
  readonly outline: Outline
  readonly policies: Policies
  readonly hostFiles: HostFiles
  readonly threads: ThreadPool
}

export async function loadProject(
  caller: Caller,
  config: string | undefined,
  selection: Selection,
): Promise<LoadedProject> {
  const { secretStore, errors } = caller
  const threads = new ThreadPool(caller.dist)
  try {
    threads.warm(1)
    const project = findProject(config)
    // Held back until we know which variables are secrets.
    let output = ''
    // The planner's modules load while the thread reads the user's files.
    const [
      { sources, declarations, error },
      { makePlan },
      { outlineOf },
      { Policies },
      { HostFiles },
      { reviewHostFiles },
    ] = await Promise.all([
      threads.use(project.evalFiles, (thread) => thread.declare(project, (text) => (output += text))),
      import('../plan/planner.js'),
      import('../plan/outline.js'),
      import('../plan/policies.js'),
      import('../sandbox/host-files/host-files.js'),
      import('../plan/host-files.js'),
    ])
    secretStore.declare(sources)
    if (output) errors.line(output.trimEnd())
    if (!declarations) throw new UsageError(error)

    const [policies, hostFiles] = [new Policies(), new HostFiles((data) => secretStore.findInFile(data))]
    const planned = await makePlan(project.root, declarations, selection, policies)
    const holders = [
      ...withGraders(planned.cells).flatMap(({ secrets, harness }) => [...secrets, harness?.subscription]),
      planned.judge,
    ]
    secretStore.credentials.choose(holders)
    secretStore.declare(holders.flatMap((holder) => holder?.source ?? []))
    const live = withGraders(planned.cells.filter(({ skip }) => !skip))
    const plan = {
      ...planned,
      warnings: [
        ...planned.warnings,
        ...(await reviewHostFiles(live, { ...project, hostFiles, solutions: planned.solutions })),
        ...reviewPlainValues(live, secretStore),
      ],
      cells: planned.cells.map((cell) => withKeyAtHand(cell, (source) => secretStore.has(source))),
    }
    refuseKnownValues(plan, secretStore)
    const outline = outlineOf(plan, policies, config, declarations.modules)
    return {
      ...caller,
      project,
      modules: declarations.modules,
      plan,
      outline,
      policies,
      hostFiles,
      threads,
      [Symbol.dispose]: () => threads[Symbol.dispose](),
    }
  } catch (thrown) {
    threads[Symbol.dispose]()
    throw thrown
  }
}
