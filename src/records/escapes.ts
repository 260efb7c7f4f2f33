// Sequences of ECMA-48: a control sequence, or a terminated string such as a window title or a link.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const ESCAPES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)/g

/** The masker and the reports must agree on what an escape is, or a report could join up a value that one had split. */
export function withoutEscapes(text: string): string {
  return text.replace(ESCAPES, '')
}
