import { visit } from 'jsonc-parser'

/** The first key that an object in this JSON has twice. JSON.parse keeps only the last, and a rule could get lost. */
export function repeatedKeyIn(json: string): { key: string; line: number } | undefined {
  const open: Set<string>[] = []
  let found: { key: string; line: number } | undefined
  visit(json, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, _offset, _length, line) {
      if (open.at(-1)?.has(key)) found ??= { key, line: line + 1 }
      open.at(-1)?.add(key)
    },
  })
  return found
}
