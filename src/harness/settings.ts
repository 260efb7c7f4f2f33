import { InfrastructureError } from '../failure/failure.js'
import { isObject } from '../providers/json.js'
import type { Sandbox } from '../sandbox/sandbox.js'

/** Adds to a program's JSON settings, and keeps what the environment has put in that file. */
export async function mergeSettings(sandbox: Sandbox, path: string, ours: object): Promise<void> {
  const theirs = await sandbox.readFile(path).then(
    (bytes) => parse(path, bytes),
    () => ({}),
  )
  await sandbox.writeFile(path, Buffer.from(JSON.stringify(merge(theirs, ours), undefined, 2)))
}

function parse(path: string, bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes).trim() || '{}')
  } catch {
    throw new InfrastructureError(
      `${path} is not plain JSON, so the harness cannot add its settings. Save it as UTF-8, without comments or trailing commas.`,
    )
  }
}

function merge(base: unknown, over: unknown): unknown {
  if (!isObject(base) || !isObject(over)) return over
  return { ...base, ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(base[key], value)])) }
}
