import { incomplete } from '../../authoring/incomplete.js'
import { yieldIfDue } from '../../sandbox/host-files/entries.js'
import type { Changes, FileChange, FileState } from '../../sandbox/sandbox.js'
import type { Caller } from '../process/caller.js'
import { patchThread } from '../threads/patch-thread.js'

export type PatchContext = Pick<Caller, 'dist' | 'secretStore'>

/** For the record. The files are masked first, since a hunk could cut a long value and leave a part of it. */
export async function recordedPatch(changes: Changes, context: PatchContext, onMasked?: () => void): Promise<string> {
  const { masker } = context.secretStore
  const mask = async (state?: FileState): Promise<FileState | undefined> => {
    await yieldIfDue()
    return state && { ...state, data: masker.bytes(state.data) }
  }
  const files: FileChange[] = []
  for (const file of changes.files) {
    const [path, before, after] = [masker.text(file.path), await mask(file.before), await mask(file.after)]
    const isSame = path === file.path && before?.data === file.before?.data && after?.data === file.after?.data
    if (!isSame) onMasked?.()
    files.push(isSame ? file : { path, before, after })
  }
  return render({ files, omitted: changes.omitted.map((path) => masker.text(path)) }, context)
}

/** For a check, which must see what is true. Only compressed content is masked, as that could not be done later. */
export async function patchForChecks(changes: Changes, context: PatchContext): Promise<string> {
  const patch = await render(changes, context, (data) => context.secretStore.masker.bytes(data))
  if (changes.omitted.length === 0) return patch
  return incomplete(`The diff lacks ${namesOf(changes.omitted)}, which is past its limits or could not be read.`, patch)
}

export function namesOf(paths: readonly string[]): string {
  return paths.slice(0, 3).join(', ') + (paths.length > 3 ? ' and more' : '')
}

async function render(
  changes: Changes,
  { dist }: PatchContext,
  beforePacking?: (data: Buffer) => Buffer,
): Promise<string> {
  if (changes.files.length === 0 && changes.omitted.length === 0) return ''
  return (await import('../../sandbox/patch.js')).renderPatch(changes, {
    beforePacking,
    renderLarge: (...args) => patchThread(dist).call('renderChange', ...args),
  })
}
