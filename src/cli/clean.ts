import { findProject } from '../plan/project.js'
import { counted } from '../report/view/wording.js'
import type { Caller } from '../run/process/caller.js'
import { sweep } from '../sandbox/backends.js'
import { connect } from '../sandbox/docker/engine.js'
import { ProjectTags } from '../sandbox/docker/image-tags.js'

/** It loads no eval, so it also works in a project whose evals are broken. */
export async function cleanCommand({ log }: Caller, flags: { config?: string }): Promise<number> {
  const { root } = findProject(flags.config)
  const tags = new ProjectTags(await connect(), root)
  await sweep()
  const counts = { removed: 0, byRun: 0, byProject: 0 }
  for (const key of await tags.keys()) {
    const { byRun, byProject } = await tags.release(key)
    counts[byProject ? 'byProject' : byRun ? 'byRun' : 'removed'] += 1
  }
  log.line(`Removed ${counted(counts.removed, 'image')}.`)
  if (counts.byRun) log.line(`Left ${counted(counts.byRun, 'image')} until the end of a run that is still going.`)
  if (counts.byProject) log.line(`Left ${counted(counts.byProject, 'image')} that another project uses too.`)
  return 0
}
