import { join } from 'node:path'
import { expect } from 'vitest'
import { IMAGES, reeval } from '../support'
import type { Files } from '../support/project'
import type { ReevalOptions } from '../support/reeval'
import { attemptOf, outcomeOf, scriptedProject } from '../support/scripted'

export const KEY = 'sk-lab-4f9c2e7a1b8d6035'
const PROGRAMS = join(import.meta.dirname, 'programs')

/** A string is the agent's turn. */
export type Step = string | { check: string }

export interface Scene {
  image?: string
  /** In place of an image. */
  dockerfile?: string
  /** The keys of an environment, as plain data. */
  environment?: object
  /** For each variable, the options of a secret whose real value is KEY. */
  secrets?: Record<string, object>
  /** Run in order, in a workspace that holds the files in programs/. */
  steps: Record<string, Step>
}

interface Printed {
  exitCode: number
  stdout: string
  stderr: string
}

function evalFor([name, scene]: [string, Scene]) {
  const { image = IMAGES.base, dockerfile, environment = {}, secrets = {}, steps } = scene
  const variables = Object.entries(secrets).map(([key, to]) => `${key}: secret.fromEnv('KEY', ${JSON.stringify(to)})`)
  const calls = Object.values(steps).map((step) =>
    typeof step === 'string' ? `await c.send(${JSON.stringify(step)})` : `await c.exec(${JSON.stringify(step.check)})`,
  )
  return `evaluate('${name}', {
    timeout: '4m',
    sandbox: docker(${JSON.stringify(dockerfile ? { dockerfile } : { image })}),
    environment: defineEnvironment('${name}', { ...${JSON.stringify(environment)}, env: { ${variables.join(', ')} } }),
  }, async (c) => {
    await c.copyIn(${JSON.stringify(PROGRAMS)}, '.')
    ${calls.join('\n')}
  })`
}

/** Plays each scene in a sandbox of its own, all in one run of the product. */
export async function play(scenes: Record<string, Scene>, options: ReevalOptions & { files?: Files } = {}) {
  const project = scriptedProject(Object.entries(scenes).map(evalFor).join('\n'), { files: options.files })
  const result = await reeval(project, ['run'], { ...options, env: { KEY, ...options.env } })

  function printedBy(scene: string, step: string): Printed {
    expect(outcomeOf(result.run, scene)).toBe('passed')
    const transcript = JSON.parse(result.readRecord(`attempts/${attempt(scene).id}/transcript.json`))
    const ran = transcript.filter(({ type }: { type: string }) => type === 'turn' || type === 'check')
    const { exitCode, text, stdout = text, stderr } = ran[Object.keys(scenes[scene]?.steps ?? {}).indexOf(step)]
    return { exitCode, stdout: stdout.trim(), stderr: stderr.trim() }
  }
  const attempt = (scene: string) => attemptOf(result.run, scene)

  return {
    project,
    result,
    attempt,
    printedBy,
    /** What a step printed, once it is known to have succeeded. */
    outputOf(scene: string, step: string) {
      const { exitCode, stdout, stderr } = printedBy(scene, step)
      expect(exitCode, `${stdout}\n${stderr}`).toBe(0)
      return stdout
    },
    eventsOf: (scene: string) => result.events.filter((event) => event.attempt === attempt(scene).id),
  }
}

export type Played = Awaited<ReturnType<typeof play>>

/** The `routes` and a brokered `KEY` for these mocks. */
export function brokering(...mocks: { name: string; routes: object }[]) {
  return {
    environment: { egress: 'deny-all', routes: routesOf(...mocks) },
    secrets: { KEY: { hosts: mocks.map(({ name }) => name) } },
  }
}

export function routesOf(...mocks: { routes: object }[]) {
  return Object.assign({}, ...mocks.map(({ routes }) => routes))
}
