import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readEvents } from '../../src/records/reader.js'
import { RunWriter } from '../../src/records/writer.js'
import { readDetails } from '../../src/report/page/details.js'
import { packEvents } from '../../src/report/page/events.js'
import { Masker } from '../../src/secrets/masker.js'
import { collect, event, folder, runOf } from '../records/samples.js'

test.each([
  ['events', { events: 8, characters: Infinity }],
  ['long URLs', { events: Infinity, characters: 80_000 }],
])('a flood of %s is cut, with the cut stated, and leaves room for refusals', async (_, room) => {
  const flood = Array.from({ length: 20 }, (_, at) => event({ egress_url: String(at).padEnd(10_000, 'x') }))
  const { events, tools } = await packEvents(
    [...flood, event({ tool_name: 'late' }), event({ verdict: 'deny' })],
    0,
    room,
  )
  const { rows, kinds, note } = events
  expect(tools).toMatchObject([{ name: 'late' }])
  expect(rows.map(([kind]) => kinds[kind].verdict)).toEqual([...Array(8).fill('allow'), 'deny'])
  expect(note).toContain('no room for 13 more events')
})

test('a damaged event log is shown as far as it goes, and said to be damaged', async () => {
  const dir = folder()
  writeFileSync(join(dir, 'events.jsonl'), `${JSON.stringify(event())}\n{"torn\n`)
  const { events } = await packEvents(readEvents(dir), 0)
  expect([events.rows.length, events.note]).toEqual([1, expect.stringContaining('missing or damaged')])
})

test('failures get the room for transcripts first, and each cut or loss is stated', async () => {
  const dir = folder()
  const { attempts, ...run } = runOf(['PFFFPP'])
  const writer = await RunWriter.open(dir, { ...run, attempts: [] }, new Masker([]))
  for (const attempt of attempts) {
    const text = 'x'.repeat(attempt.run === 3 ? 50_000 : 3000)
    await writer.attempt(attempt, [{ type: 'log', time: '', text }], '')
  }
  rmSync(join(dir, 'attempts/a-4/diff.patch'))
  const details = await collect(readDetails(dir, attempts, { all: 10_000, each: 4000 }))
  expect(details.map(([id, { transcript, note }]) => [id, transcript[0]?.text.length, note])).toEqual([
    ['a-2', 3000, undefined],
    ['a-3', 2000, "Long texts are cut short here. The run's attempts/a-3 has them whole."],
    ['a-4', undefined, 'The files in attempts/a-4 are missing or damaged.'],
    ['a-1', 3000, undefined],
  ])
})
