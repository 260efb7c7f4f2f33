import { IMAGES } from './needs'
import { createProject, type Files } from './project'

/** A project whose agent is `sh`. `evals` is one eval file, less its imports; `config` is more of the config's keys. */
export function scriptedProject(
  evals: string,
  { files = {} as Files, config = '', sandbox = `docker({ image: '${IMAGES.base}' })` } = {},
) {
  const imports = `import { commandHarness, defineConfig, defineEnvironment, defineFirewall, docker, evaluate, expect, fakeSandbox, group, secret } from 'reeval-action'`
  return createProject({
    'reeval.config.ts': `${imports}
      export default defineConfig({ sandbox: ${sandbox}, harness: commandHarness({ command: 'sh' }), ${config} })`,
    'evals/main.eval.ts': `${imports}\n${evals}`,
    ...files,
  })
}

interface Run {
  attempts: { eval: string; status: string; message?: string }[]
}

/** The first attempt of an eval. */
export function attemptOf<Of extends Run>(run: Of, name: string): Of['attempts'][number] {
  const attempt = run.attempts.find((each) => each.eval === name)
  if (!attempt) throw new Error(`The run has no attempt of '${name}'.`)
  return attempt
}

/** 'passed', or the status and why, so that a failed assertion shows the cause. */
export function outcomeOf(run: Run, name: string) {
  const { status, message } = attemptOf(run, name)
  return message ? `${status}: ${message}` : status
}
