import { existsSync, realpathSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { glob } from 'tinyglobby'
import { UsageError } from '../failure/failure.js'

/** The user's files, by absolute path. */
export interface Project {
  /** The config's folder, or else the working directory. */
  readonly root: string
  readonly config?: string
  readonly evalFiles: readonly string[]
}

export const EVAL_SUFFIX = '.eval.ts'
const EVALS = `evals/**/*${EVAL_SUFFIX}`
const CONFIG_NAMES = ['ts', 'mts', 'js', 'mjs'].map((ending) => `reeval.config.${ending}`)

export async function findProject(configOption: string | undefined): Promise<Project> {
  if (configOption !== undefined && !existsSync(configOption)) {
    throw new UsageError(`The config ${configOption} does not exist. Give its path from the working directory.`)
  }
  const found = configOption ?? CONFIG_NAMES.find((name) => existsSync(name))
  // Modules load under their real paths, and call sites must agree with ours.
  const config = found && realpathSync(found)
  const root = realpathSync(found ? dirname(resolve(found)) : '.')
  const files = await glob(EVALS, { cwd: root, ignore: ['**/node_modules/**'] })
  if (!files.length) {
    throw new UsageError(
      `No evals found: nothing in ${root} matches ${EVALS}. Run from the project's folder, or start one with \`reeval init\`.`,
    )
  }
  return { root, config, evalFiles: files.sort().map((file) => join(root, file)) }
}
