import { relative, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Site } from '../authoring/description.js'

export function relativePath(from: string, file: string): string {
  return relative(from, file).replaceAll(sep, '/')
}

/** `evals/pay.eval.ts:7`, which terminals and editors can follow. */
export function formatSite({ file, line }: Site): string {
  return `${relativePath(process.cwd(), file)}:${line}`
}

/** Stack frames name native ES modules by URL. */
export function pathOf(fileOrUrl: string): string {
  return fileOrUrl.startsWith('file://') ? fileURLToPath(fileOrUrl) : fileOrUrl
}

/** The innermost frame of a stack that lies in the user's own code. `ours` is the folder of our bundle. */
export function siteOf(thrown: unknown, ours: string): Site | undefined {
  if (!(thrown instanceof Error)) return undefined
  // A message of several lines may quote the sandbox's output, with frames of the agent's choosing.
  const stack = String(thrown.stack).replace(String(thrown.message).includes('\n') ? thrown.message : '', '')
  for (const [, name = '', line] of stack.matchAll(/^\s+at (?:.*? \(|async )?((?:file:|\/).*?):(\d+):\d+\)?$/gm)) {
    const file = pathOf(name)
    if (!file.startsWith(ours + sep) && !file.includes(`${sep}node_modules${sep}`)) return { file, line: Number(line) }
  }
  return undefined
}
