import { isUtf8 } from 'node:buffer'
import { applyPatch, formatPatch, parsePatch, type StructuredPatch } from 'diff'
import { binaryBody, readBinaryBody } from './binary-patch.js'
import { yieldIfDue } from './host-files/entries.js'
import { hunksOf } from './line-diff.js'
import type { Changes, FileChange, FileState } from './sandbox.js'

const MODES: Record<FileState['mode'], string> = { file: '100644', executable: '100755', link: '120000' }
const NO_FILE = '/dev/null'
const OMITTED = '# Changed, but past the limits of a diff: '
/** Of both versions together. Less is compared in a few milliseconds. */
const LARGE_BYTES = 128 * 1024
const READABLE = '# The same change, read as text:\n'

/** A turn's changes are mostly those of `c.diff()` and of the attempt's record too. */
const rendered = new WeakMap<FileChange, string>()

export interface PatchOptions {
  /** Gets the content of a binary file, in which nothing can be found once it is compressed. */
  beforePacking?(data: Buffer): Buffer
  /** Stands in for `renderChange` where a file is large. */
  renderLarge?(...args: Parameters<typeof renderChange>): Promise<string>
}

/** In git's format, binary files included, so that `git apply` takes it. The same changes always give the same text. */
export async function renderPatch(
  { files, omitted }: Changes,
  { beforePacking, renderLarge }: PatchOptions = {},
): Promise<string> {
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
  const parts = [...notes]
  for (const change of changes) {
    const { before, after } = change
    const packed = after && beforePacking && ![before, after].every(isText) ? beforePacking(after.data) : after?.data
    const isLarge = (before?.data.length ?? 0) + (after?.data.length ?? 0) > LARGE_BYTES
    const render = (isLarge && renderLarge) || renderChange
    if (packed !== after?.data) parts.push(await render(change, packed))
    else {
      if (!rendered.has(change)) rendered.set(change, await render(change))
      parts.push(rendered.get(change) as string)
    }
    await yieldIfDue()
  }
  const patch = parts.join('')
  // What the caller does with a long patch takes as long again.
  await yieldIfDue()
  return patch
}

/** `packed` takes the place of a binary file's new content. */
export function renderChange({ path, before, after }: FileChange, packed?: Buffer): string {
  const modes =
    // A link keeps its mode in the header, or its new target would read as an edit.
    before?.mode === after?.mode && after?.mode !== 'link'
      ? {}
      : { oldMode: before && MODES[before.mode], newMode: after && MODES[after.mode] }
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
  const hunks = (): StructuredPatch['hunks'] => hunksOf(textOf(before), textOf(after))
  if ([before, after].every(isText)) return formatPatch({ ...patch, hunks: hunks() })
  const binary = formatPatch(patch) + binaryBody(before?.data, packed ?? after?.data)
  if (![before, after].some(isMostlyText)) return binary
  // One NUL, or one letter in Latin-1, must not hide a file's lines from a check. git passes over what follows.
  const lines = hunks().flatMap((hunk) => hunk.lines.filter((line) => /^[-+]/.test(line)))
  return `${binary}${READABLE}${lines.join('\n').replaceAll('\0', '')}\n`
}

function isText(state: FileState | undefined): boolean {
  return !state || (!state.data.includes(0) && isUtf8(state.data))
}

/** Compressed data has 38 such bytes in 100. */
function isMostlyText(state: FileState | undefined): boolean {
  if (!state) return false
  const sample = state.data.subarray(0, 64 * 1024).filter((byte) => byte !== 0)
  const plain = sample.filter((byte) => (byte >= 0x20 && byte < 0x7f) || byte === 0x0a || byte === 0x09)
  return sample.includes(0x0a) && plain.length > sample.length * 0.7
}

function textOf(state: FileState | undefined): string {
  return state?.data.toString() ?? ''
}

/** One file's part of a patch. */
export interface Edit {
  readonly path: string
  readonly deletes: boolean
  readonly creates: boolean
  /** Its earlier path. Only git writes these. */
  readonly renames?: string
  /** Only where it is new or has changed. */
  readonly mode?: FileState['mode']
  /** Undefined if the patch does not fit `before`. */
  apply(before: Buffer): Buffer | undefined
}

/** Reads what `renderPatch` or `git diff` wrote. */
export function readPatch(text: string): { edits: Edit[]; omitted: string[] } {
  // Not with the `m` flag, for which a carriage return in a file would also start a line.
  const sections = text.split(/(?=diff --git )(?<=\n)/)
  const notes = sections[0]?.startsWith(OMITTED) ? sections[0].trimEnd().split('\n') : []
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
    renames: patch.isRename ? oldFileName.slice('a/'.length) : undefined,
    deletes: isDelete,
    mode: (Object.keys(MODES) as FileState['mode'][]).find((mode) => MODES[mode] === newMode),
    apply(before) {
      if (data || hunks.length === 0) return data ?? before
      const after = applyPatch(before.toString(), patch, { autoConvertLineEndings: false })
      return after === false ? undefined : Buffer.from(after)
    },
  }
}
