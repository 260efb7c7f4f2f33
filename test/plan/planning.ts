import { UsageError } from '../../src/failure/failure'
import { Loader } from '../../src/plan/loader'
import { makePlan } from '../../src/plan/planner'
import { Policies } from '../../src/plan/policies'
import { findProject } from '../../src/plan/project'
import { createProject, REPOSITORY } from '../support'

const NAMES =
  'commandHarness, DEFAULT_EGRESS_ALLOW, defineConfig, defineEnvironment, defineFirewall, docker, evaluate, expect, fakeSandbox, group, secret'

/** Takes no line of its own, so that line numbers in messages are those of the test's text. */
export const withImports = (text) => `import { ${NAMES} } from 'reeval-action'; ${text}`

/** An eval file, and a config with these options. */
export const filesOf = (evals, config?) => ({
  'evals/a.eval.ts': withImports(evals),
  ...(config && { 'reeval.config.ts': withImports(`export default defineConfig(${config})`) }),
})

export const evalWith = (options) => `evaluate('e', ${options}, () => {})`

/** Loads and plans a project in this process, as the command does in two threads. */
export async function planOf(files, { config = undefined, ...selection }: Record<string, unknown> = {}) {
  const { dir } = createProject(files)
  process.chdir(dir)
  try {
    const project = findProject(config)
    const declarations = structuredClone(await new Loader(project, `${REPOSITORY}/src`).declarations())
    const everything = { filters: [], environments: [], harnesses: [], inCi: false }
    return await makePlan(project.root, declarations, { ...everything, ...selection }, new Policies())
  } finally {
    process.chdir(REPOSITORY)
  }
}

export async function cellOf(options, config?, more = {}) {
  return (await planOf({ ...filesOf(evalWith(options), config), ...more })).cells[0]
}

/** The message of a mistake that we foresaw. Anything else would reach the user with a stack. */
export async function refusalOf(files, selection?) {
  const thrown = await planOf(files, selection).then(
    () => new Error('The project was accepted.'),
    (thrown) => thrown,
  )
  if (thrown instanceof UsageError) return thrown.message
  throw thrown
}
