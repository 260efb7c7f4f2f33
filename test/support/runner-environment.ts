import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Project } from './project'
import type { ResultsService } from './results-service'

export type Inputs = Record<string, string | number | boolean>
export interface WorkflowEvent {
  name: string
  payload?: object
}

export const GITHUB_TOKEN = 'ghs_labOnlyTokenOfTheWorkflowRun'

/** The variables that a runner gives to every step of a job. */
export function jobEnvironment(project: Project, jobFolder: string, service: ResultsService, event: WorkflowEvent) {
  const temp = join(jobFolder, '_temp')
  mkdirSync(temp)
  const eventPath = join(jobFolder, 'event.json')
  const repository = { full_name: 'acme/shop', name: 'shop', owner: { login: 'acme' }, default_branch: 'main' }
  writeFileSync(eventPath, JSON.stringify({ repository, ...event.payload }))

  return {
    ...service.env,
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_ACTION: '__self',
    GITHUB_ACTOR: 'octocat',
    GITHUB_EVENT_NAME: event.name,
    GITHUB_EVENT_PATH: eventPath,
    GITHUB_JOB: 'evals',
    GITHUB_REF: 'refs/heads/main',
    GITHUB_REF_NAME: 'main',
    GITHUB_REPOSITORY: repository.full_name,
    GITHUB_REPOSITORY_OWNER: repository.owner.login,
    GITHUB_RUN_ATTEMPT: '1',
    GITHUB_RUN_ID: '1001',
    GITHUB_RUN_NUMBER: '1',
    GITHUB_SHA: '0123456789abcdef0123456789abcdef01234567',
    GITHUB_WORKFLOW: 'Evals',
    GITHUB_WORKSPACE: project.dir,
    // The toolkit takes any other local name for Enterprise Server, where it refuses to upload artifacts.
    GITHUB_SERVER_URL: 'http://github.localhost',
    // These answer 404. A test of API calls points them at a mock of its own.
    GITHUB_API_URL: service.url,
    GITHUB_GRAPHQL_URL: `${service.url}/graphql`,
    RUNNER_OS: 'Linux',
    RUNNER_ARCH: process.arch.toUpperCase(),
    RUNNER_TEMP: temp,
  }
}

/** The INPUT_* variables: what the step gives, over action.yml's defaults. A runner sets every one, if only to ''. */
export function inputEnvironment(
  declared: Record<string, { default?: unknown }>,
  given: Inputs,
  job: Record<string, string>,
) {
  const unknown = Object.keys(given).find((name) => !(name in declared))
  if (unknown) throw new Error(`action.yml has no input '${unknown}'.`)
  return Object.fromEntries(
    Object.entries(declared).map(([name, input]) => [
      `INPUT_${name.replaceAll(' ', '_').toUpperCase()}`,
      String(given[name] ?? evaluate(String(input.default ?? ''), { ...job, GITHUB_TOKEN })),
    ]),
  )
}

/** Knows the expressions that mirror a variable, such as `github.workspace` and `runner.temp`. */
function evaluate(text: string, variables: Record<string, string>) {
  return text.replace(/\$\{\{\s*(.*?)\s*\}\}/g, (whole, path: string) => {
    const value = variables[path.replace('.', '_').toUpperCase()]
    if (value === undefined) throw new Error(`The test runner cannot evaluate ${whole}. Give that input a value.`)
    return value
  })
}
