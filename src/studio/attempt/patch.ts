export interface PatchLine {
  readonly kind: 'added' | 'removed' | 'same' | 'hunk'
  readonly text: string
  readonly before?: number
  readonly after?: number
}

export interface PatchFile {
  readonly name: string
  /** Such as 'new' and 'binary'. */
  readonly traits: string[]
  readonly lines: PatchLine[]
}

const TRAITS = { 'new file': 'new', 'deleted file': 'deleted', 'new mode': 'mode', 'GIT binary': 'binary' }

/** Reads a patch in git's format for display. It takes one that is cut short, or masked, as far as it goes. */
export function filesOf(patch: string): { files: PatchFile[]; notes: string[] } {
  const files: PatchFile[] = []
  const notes: string[] = []
  let before = 0
  let after = 0
  for (const line of patch.split('\n')) {
    const file = files.at(-1)
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line)
    const text = line.slice(1)
    if (line.startsWith('diff --git ')) files.push({ name: nameIn(line), traits: [], lines: [] })
    else if (!file) notes.push(line.replace(/^# /, ''))
    else if (hunk) {
      ;[before, after] = [Number(hunk[1]), Number(hunk[2])]
      file.lines.push({ kind: 'hunk', text: line })
    } else if (file.lines.length === 0) {
      file.traits.push(...Object.entries(TRAITS).flatMap(([start, trait]) => (line.startsWith(start) ? [trait] : [])))
    } else if (line[0] === '+') file.lines.push({ kind: 'added', text, after: after++ })
    else if (line[0] === '-') file.lines.push({ kind: 'removed', text, before: before++ })
    else if (line[0] === ' ') file.lines.push({ kind: 'same', text, before: before++, after: after++ })
  }
  return { files, notes: notes.filter(Boolean) }
}

/** No file is recorded as renamed, so the header's two halves name the same path. */
function nameIn(header: string): string {
  const both = header.slice('diff --git '.length)
  const name = both.slice(Math.ceil(both.length / 2))
  if (!name.startsWith('"')) return name.slice('b/'.length)
  // git quotes a name that is not plain ASCII, and writes its UTF-8 in octal.
  const bytes = name
    .slice('"b/'.length, -1)
    .replace(/\\([0-7]{3}|["\\])/g, (_, code: string) => (code[1] ? String.fromCharCode(parseInt(code, 8)) : code))
  return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))
}
