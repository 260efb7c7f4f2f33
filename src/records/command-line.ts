/** A call of the command, to paste into a POSIX shell. */
export function commandLine(...args: readonly string[]): string {
  const quoted = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)
  return ['reeval', ...args.map(quoted)].join(' ')
}
