import { execFileSync } from 'node:child_process'
import { chmodSync, lstatSync, mkdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { Pages, received } from '../../src/sandbox/channel/changes'
import { withKnown, withoutKnown } from '../../src/sandbox/channel/known-changes'
import { readPatch, renderPatch } from '../../src/sandbox/patch'
import { temporaryFolder } from '../support'

const PATHS = ['a.txt', 'src/b c.ts', 'é/ü.md', 'q"uote', 'tab\there', 'new\nline', 'a/b/a', ' lead']
const LINES = [
  'one',
  'two',
  '',
  'crlf\r',
  'n\0l',
  '\rcr',
  '--- a/x',
  '+++ b/x',
  '@@ -1 +1 @@',
  '\\',
  'diff --git a/x b/x',
  '\uFEFFé',
]

const text = fc.array(fc.constantFrom(...LINES), { maxLength: 25 }).map((lines) => Buffer.from(lines.join('\n')))
const state = fc.oneof(
  fc.record({
    mode: fc.constantFrom('file', 'executable'),
    data: fc.oneof(text, text, fc.uint8Array({ maxLength: 300 }).map(Buffer.from)),
  }),
  fc.record({ mode: fc.constant('link'), data: fc.constantFrom('x', '../y').map(Buffer.from) }),
)
const maybe = fc.option(state, { nil: undefined })
const changes = fc
  .uniqueArray(fc.record({ path: fc.constantFrom(...PATHS), before: maybe, after: maybe }), {
    selector: ({ path }) => path,
  })
  .map((files) => files.filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after)))
  .filter((files) => files.length > 0)

function put(path, { mode, data }) {
  mkdirSync(dirname(path), { recursive: true })
  if (mode === 'link') return symlinkSync(data, path)
  writeFileSync(path, data)
  chmodSync(path, mode === 'executable' ? 0o755 : 0o644)
}

function stateAt(path) {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (stats?.isSymbolicLink()) return { mode: 'link', data: readlinkSync(path, 'buffer') }
  return stats && { mode: stats.mode & 0o100 ? 'executable' : 'file', data: readFileSync(path) }
}

test('git applies the diff, with new, deleted, binary and linked files', async () => {
  const property = fc.asyncProperty(changes, async (files) => {
    const cwd = temporaryFolder('patch')
    for (const { path, before } of files) if (before) put(join(cwd, path), before)
    const input = await renderPatch({ files, omitted: ['big.bin'] })
    execFileSync('git', ['apply', '--whitespace=nowarn'], {
      cwd,
      input,
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
    })
    for (const { path, after } of files) expect(stateAt(join(cwd, path))).toEqual(after)
  })
  await fc.assert(property, { seed: 6, numRuns: 100 })
})

test('reading a diff back gives the same files', async () => {
  const property = fc.asyncProperty(changes, async (files) => {
    const tree = new Map(files.map(({ path, before }) => [path, before]))
    const { edits, omitted } = readPatch(await renderPatch({ files, omitted: ['big\n.bin'] }))
    for (const { path, deletes, mode, apply } of edits) {
      const before = tree.get(path)
      tree.set(path, deletes ? undefined : { mode: mode ?? before.mode, data: apply(before?.data ?? Buffer.alloc(0)) })
    }
    expect(tree).toEqual(new Map(files.map(({ path, after }) => [path, after])))
    expect(omitted).toEqual(['big\n.bin'])
  })
  await fc.assert(property, { seed: 7, numRuns: 1000 })
})

test('a rewrite that would take too long to compare can still be applied', async () => {
  const file = (word) => ({
    mode: 'file',
    data: Buffer.from(Array.from({ length: 100_000 }, (_, n) => `${word}${n}\n`).join('')),
  })
  const [before, after] = [file('old'), file('new')]
  const patch = await renderPatch({ files: [{ path: 'big', before, after }], omitted: [] })
  expect(readPatch(patch).edits[0].apply(before.data).equals(after.data)).toBe(true)
})

test('moved lines leave the lines between them out of the diff, and the same files always give the same text', async () => {
  const lines = Array.from({ length: 30_000 }, (_, n) => `line ${n}\n`)
  const moved = lines.map((line, n) => (n < 20_000 && n % 10 < 2 ? lines[n ^ 1] : line))
  const [before, after] = [lines, moved].map((each) => ({ mode: 'file', data: Buffer.from(each.join('')) }))
  const render = () => renderPatch({ files: [{ path: 'big', before, after }], omitted: [] })

  const patch = await render()

  expect(patch.match(/^\+line/gm)).toHaveLength(2000)
  expect(readPatch(patch).edits[0].apply(before.data).equals(after.data)).toBe(true)
  const slowClock = vi.spyOn(Date, 'now').mockImplementation(() => performance.now() * 1000)
  expect(await render()).toBe(patch)
  slowClock.mockRestore()
})

test('many changes arrive whole and in order, in pages of about a megabyte', async () => {
  const state = (size) => ({ mode: 'file', data: Buffer.alloc(size, String(size)) })
  const files = [3e6, 0, 7e5, 7e5, 1].map((size, at) => ({ path: `f${at}`, before: undefined, after: state(size) }))
  const pages = new Pages()
  const pageOf = vi.fn(async (number) => pages.page(number))

  const { files: arrived, omitted } = await received(pages.sent({ files, omitted: ['big'] }), pageOf)

  expect(omitted).toEqual(['big'])
  expect(arrived.map(({ path, after }, at) => [path, after.data.equals(files[at].after.data)])).toEqual(
    files.map(({ path }) => [path, true]),
  )
  expect(pageOf).toHaveBeenCalledTimes(2)
})

test('only the changes that the host lacks are sent again, and a difference of any kind is one', () => {
  const state = (text, mode = 'file') => ({ mode, data: Buffer.from(text) })
  const first = { path: 'a', before: state('x'), after: state('yz') }
  const known = withKnown(withoutKnown({ files: [first], omitted: [] }, []), new Map())
  const others = [
    { ...first, path: 'b' },
    { ...first, after: state('zy') },
    { ...first, after: state('yz', 'executable') },
    { ...first, before: state('x', 'link') },
    { ...first, before: state('xy'), after: state('z') },
    { path: 'a', after: state('xyz') },
    { path: 'a', before: state('xyz') },
  ]
  const files = others.toSpliced(3, 0, { ...first })

  const sent = withoutKnown({ files, omitted: [] }, [...known.keys()])

  expect(sent.files).toEqual(others)
  expect([...withKnown(sent, known).values()]).toEqual(files)
  expect(() => withKnown(sent, new Map())).toThrow('did not send')
})

test('pages that never end are refused', async () => {
  const page = {
    ...new Pages().sent({ files: [{ path: 'f', after: { mode: 'file', data: Buffer.alloc(4e6) } }] }),
    next: 1,
  }
  await expect(received(page, async () => page)).rejects.toThrow('more files than its limits allow')
})
