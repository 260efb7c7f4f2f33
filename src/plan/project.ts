import { existsSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { UsageError } from '../failure/failure.js'

/** The user's files, by absolute path. */
export interface Project {
  /** The config's folder, or else the working directory. */
  readonly root: string
  readonly config?: string
  readonly evalFiles: readonly string[]
}

const ENDINGS = ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs']
export const EVAL_FILE = new RegExp(`\\.eval\\.(${ENDINGS.join('|')})$`)

/** The config in the working directory. */
export function findConfig(): string | undefined {
  return ENDINGS.map((ending) => `reeval.config.${ending}`).find((name) => existsSync(name))
}

/** It does not yield, since the modules that load meanwhile would keep the thread for the user's files waiting. */
export function findProject(configOption: string | undefined): Project {
  if (configOption !== undefined && !statSync(configOption, { throwIfNoEntry: false })?.isFile()) {
    throw new UsageError(
      `The config ${configOption} is not a file. Give the path of a reeval.config.ts from the working directory.`,
    )
  }
  const found = configOption ?? findConfig()
  // Modules load under their real paths, and call sites must agree with ours.
  const config = found && realpathSync(found)
  const root = realpathSync(found ? dirname(resolve(found)) : '.')
  const files = globSync(`evals/**/*.eval.{${ENDINGS}}`, { cwd: root, ignore: ['**/node_modules/**'] })
  if (!files.length) {
    throw new UsageError(
      `No evals found: nothing in ${root} matches evals/**/*.eval.ts. Run from the project's folder, or start one with \`reeval init\`.`,
    )
  }
  return { root, config, evalFiles: files.sort().map((file) => join(root, file)) }
}
