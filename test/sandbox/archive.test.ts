import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { extract } from 'tar-stream'
import { expect, test } from 'vitest'
import { archiveOf } from '../../src/sandbox/docker/archive'
import { entryAt, textEntry } from '../../src/sandbox/host-files/entries'
import { temporaryFolder } from '../support'

test('an archive has every kind of entry, in order', async () => {
  const entries = [
    { path: 'folder', kind: 'folder', size: 0 },
    { path: 'folder/link', kind: 'link', size: 0, data: Buffer.from('../small') },
    textEntry('empty', ''),
    textEntry('small', 'a'),
    textEntry('large', 'b'.repeat(2_000_000)),
  ]
  const found = []

  for await (const entry of archiveOf(entries).pipe(extract())) {
    const { length } = await text(entry)
    found.push([entry.header.name, entry.header.linkname ?? length])
  }

  expect(found).toEqual([
    ['folder', 0],
    ['folder/link', '../small'],
    ['empty', 0],
    ['small', 1],
    ['large', 2_000_000],
  ])
})

test('small files are read no faster than the archive is', async () => {
  const path = join(temporaryFolder('archive'), 'small')
  writeFileSync(path, 'a'.repeat(1000))
  let reached = 0
  const entries = Array.from({ length: 2000 }, (_, at) => ({
    ...entryAt(path, ''),
    get path() {
      reached = at
      return String(at)
    },
  }))

  const archive = archiveOf(entries)
  await sleep(300)

  expect(reached).toBeLessThan(200)
  expect((await text(archive)).length).toBeGreaterThan(2000 * 1000)
})
