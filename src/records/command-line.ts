import type { RunRecord } from './schema.js'

/** One word for a POSIX shell. */
export function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`
}

/** A call of the command, to paste into such a shell. */
export function commandLine(...args: readonly string[]): string {
  return ['reeval', ...args.map((word) => (/^[\w./-]+$/.test(word) ? word : quote(word)))].join(' ')
}

export function debugLine({ config }: RunRecord, dir: string, attemptId: string): string {
  return commandLine('shell', dir, attemptId, ...(config ? ['--config', config] : []))
}
