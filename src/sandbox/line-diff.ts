import { diffArrays, type StructuredPatch } from 'diff'

type Hunk = StructuredPatch['hunks'][number]
/** The positions of a line that both texts have. */
type Match = [before: number, after: number]

const CONTEXT = 3
/** The shortest diff takes quadratic time to find. The search is bounded in steps, so that load cannot change it. */
const MOST_STEPS = 20_000_000
const MOST_EDITS = 1000

/** The same texts always give the same hunks. */
export function hunksOf(beforeText: string, afterText: string): Hunk[] {
  const [before, after] = [linesOf(beforeText), linesOf(afterText)]
  const hunks: Hunk[] = []
  let hunk: Hunk | undefined
  const put = (sign: string, lines: string[], from: number, to: number): void => {
    for (let at = from; hunk && at < to; at++) {
      const line = lines[at] as string
      if (line.endsWith('\n')) hunk.lines.push(sign + line.slice(0, -1))
      else hunk.lines.push(sign + line, '\\ No newline at end of file')
      if (sign !== '+') hunk.oldLines += 1
      if (sign !== '-') hunk.newLines += 1
    }
  }

  let [old, now, shown] = [0, 0, 0]
  for (const [nextOld, nextNow] of [...matchesOf(before, after), [before.length, after.length] as Match]) {
    if (nextOld > old || nextNow > now) {
      if (!hunk || old - shown > 2 * CONTEXT) {
        put(' ', before, shown, shown + CONTEXT)
        shown = Math.max(0, old - CONTEXT)
        hunk = { oldStart: shown + 1, oldLines: 0, newStart: now - (old - shown) + 1, newLines: 0, lines: [] }
        hunks.push(hunk)
      }
      put(' ', before, shown, old)
      put('-', before, old, nextOld)
      put('+', after, now, nextNow)
      shown = nextOld
    }
    ;[old, now] = [nextOld + 1, nextNow + 1]
  }
  put(' ', before, shown, Math.min(before.length, shown + CONTEXT))
  return hunks
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? []
}

function matchesOf(before: string[], after: string[]): Match[] {
  if (before.length === 0 || after.length === 0) return []
  // A line that only one side has can match nothing, and most changed lines are of that kind.
  const shared = (lines: string[], other: Set<string>): number[] =>
    [...lines.keys()].filter((at) => other.has(lines[at] as string))
  const [olds, news] = [shared(before, new Set(after)), shared(after, new Set(before))]
  const [a, b] = [olds.map((at) => before[at] as string), news.map((at) => after[at] as string)]
  return (shortest(a, b) ?? inOrder(a, b)).map(([old, now]) => [olds[old] as number, news[now] as number])
}

function shortest(before: string[], after: string[]): Match[] | undefined {
  const maxEditLength = Math.min(MOST_EDITS, Math.ceil(MOST_STEPS / (before.length + after.length + 1)))
  let [old, now] = [0, 0]
  return diffArrays(before, after, { maxEditLength })?.flatMap(({ added, removed, count }) => {
    const matches = added || removed ? [] : Array.from({ length: count }, (_, at): Match => [old + at, now + at])
    if (!added) old += count
    if (!removed) now += count
    return matches
  })
}

/** For many moved lines: pairs the nth copy of a line with its nth copy, and keeps the longest run that is in order. */
function inOrder(before: string[], after: string[]): Match[] {
  const places = new Map<string, number[]>()
  for (let at = after.length - 1; at >= 0; at--) {
    const line = after[at] as string
    if (!places.get(line)?.push(at)) places.set(line, [at])
  }
  interface Run {
    readonly match: Match
    readonly rest: Run | undefined
  }
  /** For each length, the run that ends earliest. */
  const runs: Run[] = []
  for (const [old, line] of before.entries()) {
    const now = places.get(line)?.pop()
    if (now === undefined) continue
    let [low, high] = [0, runs.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if ((runs[middle] as Run).match[1] < now) low = middle + 1
      else high = middle
    }
    runs[low] = { match: [old, now], rest: runs[low - 1] }
  }
  const matches: Match[] = []
  for (let run = runs.at(-1); run; run = run.rest) matches.push(run.match)
  return matches.reverse()
}
