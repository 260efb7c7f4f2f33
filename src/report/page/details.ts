import { UsageError } from '../../failure/failure.js'
import { ATTEMPT_FILES } from '../../records/layout.js'
import { readDiff, readTranscript } from '../../records/reader.js'
import type { AttemptRecord } from '../../records/schema.js'
import { clip, clipMiddle } from '../view/plain-text.js'
import type { Detail } from './data.js'

/** In characters of JSON, for all transcripts and diffs and for one attempt's. */
const DETAIL_ROOM = { all: 128_000_000, each: 4_000_000 }

const READS_AT_ONCE = 16
/** What is kept of a text, tried in turn. A diff gets as much as a hundred texts. */
const CUTS = [20_000, 2000, 200]

/** The attempts that ran, each once. Those that did not pass come first, and so get the page's room first. */
export function failuresFirst(attempts: readonly AttemptRecord[]): AttemptRecord[] {
  const ran = new Map(attempts.filter(({ status }) => status !== 'skipped').map((attempt) => [attempt.id, attempt]))
  return [...ran.values()].sort((a, b) => Number(a.status === 'passed') - Number(b.status === 'passed'))
}

/** The attempts' transcripts and diffs, until the room is used up. */
export async function* readDetails(
  dir: string,
  attempts: readonly AttemptRecord[],
  room = DETAIL_ROOM,
): AsyncGenerator<[id: string, detail: Detail]> {
  const ids = failuresFirst(attempts).map(({ id }) => id)
  let left = room.all
  for (let from = 0; from < ids.length && left > 0; from += READS_AT_ONCE) {
    const batch = ids.slice(from, from + READS_AT_ONCE).map(async (id) => [id, await readDetail(dir, id)] as const)
    for (const [id, whole] of await Promise.all(batch)) {
      const { detail, size } = fitted(whole, id, room.each)
      left -= size
      if (left < 0) return
      yield [id, detail]
    }
  }
}

/** Undefined for a record that is missing or damaged, since the page shows the rest. */
export function unlessDamaged<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((thrown: unknown) => {
    if (!(thrown instanceof UsageError)) throw thrown
    return undefined
  })
}

async function readDetail(dir: string, id: string): Promise<Detail> {
  const [transcript, diff] = await Promise.all([
    unlessDamaged(readTranscript(dir, id)),
    unlessDamaged(readDiff(dir, id)),
  ])
  const lost = (name: string): string => `attempts/${id}/${name} is missing or damaged.`
  return {
    ...(transcript ? { transcript } : { transcriptNote: lost(ATTEMPT_FILES.transcript) }),
    ...(diff !== undefined ? { diff } : { diffNote: lost(ATTEMPT_FILES.diff) }),
  }
}

function fitted(whole: Detail, id: string, room: number): { detail: Detail; size: number } {
  const size = (whole.diff?.length ?? 0) > room ? Infinity : JSON.stringify(whole).length
  if (size <= room) return { detail: whole, size }
  const note = `Long texts are cut short here. The run's attempts/${id} has them whole.`
  for (const most of CUTS) {
    const detail = { ...whole }
    if (whole.diff && whole.diff.length > most * 100)
      Object.assign(detail, { diff: clip(whole.diff, most * 100), diffNote: note })
    if (whole.transcript) {
      const steps = JSON.stringify(whole.transcript, (_, value) => {
        if (typeof value !== 'string' || value.length <= most) return value
        detail.transcriptNote = note
        return clipMiddle(value, most)
      })
      detail.transcript = JSON.parse(steps)
    }
    const size = JSON.stringify(detail).length
    if (size <= room) return { detail, size }
  }
  const tooLong = `Too long for this page: see the run's attempts/${id}.`
  return { detail: { transcriptNote: tooLong, diffNote: tooLong }, size: 0 }
}
