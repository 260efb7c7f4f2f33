import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { getInput, getMultilineInput, setSecret } from '@actions/core'
import { UsageError } from '../failure/failure.js'
import { parseShard, type Shard } from '../plan/shards.js'
import { MOST_CONCURRENCY, wholeNumber } from '../run/caller.js'
import { readDotenv } from '../run/dotenv.js'
import type { Vault } from '../run/vault.js'

const COMMANDS = ['run', 'plan'] as const

export interface Inputs {
  readonly command: (typeof COMMANDS)[number]
  readonly workingDirectory: string
  readonly config?: string
  readonly profile?: string
  readonly filters: string[]
  readonly shard?: Shard
  readonly concurrency?: number
  readonly out?: string
  readonly baseline?: string
  readonly artifactName?: string
  readonly verbose: boolean
}

export const WORKSPACE = process.env.GITHUB_WORKSPACE ?? process.cwd()

function optional<Value = string>(
  name: string,
  read: (text: string) => Value = (text) => text as Value,
): Value | undefined {
  const text = getInput(name)
  return text === '' ? undefined : read(text)
}

function oneOf<Word extends string>(name: string, words: readonly Word[]): Word | undefined {
  return optional(name, (text) => {
    const word = words.find((word) => word === text.toLowerCase())
    if (word) return word
    throw new UsageError(`The input \`${name}\` is '${text}'. Use one of: ${words.join(', ')}.`)
  })
}

export function readInputs(): Inputs {
  const workingDirectory = resolve(WORKSPACE, getInput('working-directory'))
  if (!statSync(workingDirectory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(
      `The input \`working-directory\` names ${workingDirectory}, which is no folder. Is the repository checked out?`,
    )
  }
  return {
    command: oneOf('command', COMMANDS) ?? 'run',
    workingDirectory,
    config: optional('config'),
    profile: optional('profile'),
    filters: getMultilineInput('filter').filter(Boolean),
    shard: optional('shard', parseShard),
    concurrency: optional('concurrency', (text) => wholeNumber('The input `concurrency`', text, MOST_CONCURRENCY)),
    out: optional('out'),
    baseline: optional('baseline'),
    artifactName: optional('artifact-name', artifactName),
    verbose: oneOf('verbose', ['true', 'false']) === 'true',
  }
}

/** Checked now, since the upload comes only after the run has been paid for. */
function artifactName(text: string): string {
  if (!/["\\/:<>|*?\r\n]/.test(text)) return text
  throw new UsageError('The input `artifact-name` cannot hold any of " \\ / : < > | * ?')
}

/** The runner knows the block only as a whole, so it is told each value. */
export function readSecrets(vault: Vault): void {
  const values = readDotenv(getInput('secrets'), 'The input `secrets`')
  for (const value of Object.values(values)) if (value.trim()) setSecret(value)
  vault.supply(values)
  vault.declare(Object.keys(values))
}
