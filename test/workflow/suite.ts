import { createProject, type Project, runAction, startResultsService } from '../support'

type Options = NonNullable<Parameters<typeof runAction>[1]>

export const IMPORTS = `import { defineConfig, defineEnvironment, docker, evaluate, expect, fakeSandbox, secret } from 'reeval-action'`

/** A repository whose evals need no container. `config` is more options for it. */
export function projectWith(evals: string, config = '', folder = '.') {
  return createProject({
    [`${folder}/reeval.config.ts`]: `${IMPORTS}\nexport default defineConfig({ sandbox: fakeSandbox(), ${config} })`,
    [`${folder}/evals/shop.eval.ts`]: `${IMPORTS}\n${evals}`,
  })
}

export function pullRequest(from: string | null = 'acme/shop', name = 'pull_request') {
  return { name, payload: { pull_request: { number: 7, head: { repo: from && { full_name: from } } } } }
}

/** One workflow run, whose jobs share its artifacts and these options. */
export async function workflowRun(project: Project, shared: Options = {}) {
  const service = await startResultsService()
  const job = (inputs: Options['inputs'] = {}, env: Options['env'] = {}) =>
    runAction(project, { ...shared, service, inputs: { ...shared.inputs, ...inputs }, env: { ...shared.env, ...env } })
  return { service, job }
}
