import { isUtf8 } from 'node:buffer'
import { applyPatch, formatPatch, parsePatch, type StructuredPatch, structuredPatch } from 'diff'
import { binaryBody, readBinaryBody } from './binary-patch.js'
import type { Changes, FileChange, FileState } from './sandbox.js'

const MODES: Record<FileState['mode'], string> = { file: '100644', executable: '100755', link: '120000' }
const NO_FILE = '/dev/null'
const OMITTED = '# Changed, but past the limits of a diff: '
/** The shortest diff can take quadratic time to find. After this, a changed file is shown as replaced whole. */
const SEARCH_MS = 1000

/** In git's format, binary files included, so that `git apply` takes it. */
export function renderPatch({ files, omitted }: Changes): string {
  const deadline = Date.now() + SEARCH_MS
  const notes = omitted.map((path) => `${OMITTED}${JSON.stringify(path)}\n`)
  const changes = files.flatMap(({ path, before, after }): FileChange[] =>
    // git knows no change from a file to a link.
    before && after && (before.mode === 'link') !== (after.mode === 'link')
      ? [
          { path, before },
          { path, after },
        ]
      : [{ path, before, after }],
  )
  return [...notes, ...changes.map((change) => renderChange(change, deadline))].join('')
}

function renderChange({ path, before, after }: FileChange, deadline: number): string {
  const modes =
    before?.mode === after?.mode ? {} : { oldMode: before && MODES[before.mode], newMode: after && MODES[after.mode] }
  const patch: StructuredPatch = {
    ...modes,
    isGit: true,
    isCreate: !before,
    isDelete: !after,
    oldFileName: before ? `a/${path}` : NO_FILE,
    newFileName: after ? `b/${path}` : NO_FILE,
    oldHeader: undefined,
    newHeader: undefined,
    hunks: [],
  }
  if (before && after?.data.equals(before.data)) return formatPatch(patch)
  if (![before, after].every(isText)) return formatPatch(patch) + binaryBody(before?.data, after?.data)
  return formatPatch({ ...patch, hunks: hunksOf(`${before?.data ?? ''}`, `${after?.data ?? ''}`, deadline) })
}

function isText(state: FileState | undefined): boolean {
  return !state || (!state.data.includes(0) && isUtf8(state.data))
}

function hunksOf(before: string, after: string, deadline: number): StructuredPatch['hunks'] {
  const timeout = deadline - Date.now()
  const options = { context: 3, timeout }
  const found = before && after && timeout > 0 && structuredPatch('', '', before, after, undefined, undefined, options)
  if (found) return found.hunks
  const [removed, added] = [marked('-', before), marked('+', after)]
  const lines = [...removed.lines, ...added.lines]
  return lines.length ? [{ oldStart: 1, oldLines: removed.count, newStart: 1, newLines: added.count, lines }] : []
}

function marked(sign: string, text: string): { lines: string[]; count: number } {
  const lines = text.split('\n').map((line) => sign + line)
  const isEnded = lines.at(-1) === sign
  if (isEnded) lines.pop()
  return { count: lines.length, lines: isEnded ? lines : [...lines, '\\ No newline at end of file'] }
}

/** One file's part of a patch. */
export interface Edit {
  readonly path: string
  readonly deletes: boolean
  readonly creates: boolean
  /** Only where it is new or has changed. */
  readonly mode?: FileState['mode']
  /** Undefined if the patch does not fit `before`. */
  apply(before: Buffer): Buffer | undefined
}

/** Reads what `renderPatch` wrote. */
export function readPatch(text: string): { edits: Edit[]; omitted: string[] } {
  // Not with the `m` flag, for which a carriage return in a file would also start a line.
  const sections = text.split(/(?<=^|\n)(?=diff --git )/)
  const notes = sections[0]?.startsWith(OMITTED) ? (sections[0].trimEnd().split('\n') ?? []) : []
  return {
    omitted: notes.map((line) => JSON.parse(line.slice(OMITTED.length))),
    edits: sections.filter((section) => section.startsWith('diff --git ')).map(readEdit),
  }
}

function readEdit(section: string): Edit {
  const { header, data } = readBinaryBody(section)
  const [patch] = parsePatch(header) as [StructuredPatch]
  const { isCreate = false, isDelete = false, oldFileName = '', newFileName = '', newMode, hunks } = patch
  return {
    path: (isDelete ? oldFileName : newFileName).slice('a/'.length),
    creates: isCreate,
    deletes: isDelete,
    mode: (Object.keys(MODES) as FileState['mode'][]).find((mode) => MODES[mode] === newMode),
    apply(before) {
      if (data || hunks.length === 0) return data ?? before
      const after = applyPatch(before.toString(), patch, { autoConvertLineEndings: false })
      return after === false ? undefined : Buffer.from(after)
    },
  }
}
