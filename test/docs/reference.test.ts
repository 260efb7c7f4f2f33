import { existsSync, readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { createProgram } from '../../src/cli/program'
import { REPOSITORY } from '../support'
import { PAGES } from './blocks'

const read = (path) => readFileSync(resolve(REPOSITORY, path), 'utf8')

test('docs/command.md has every command and option, and no other', () => {
  const leaves = (command, path) =>
    command.commands.length
      ? command.commands.flatMap((inner) => leaves(inner, `${path} ${inner.name()}`))
      : [{ path, command }]
  const commands = leaves(createProgram({ dist: `${REPOSITORY}/dist` }), 'reeval')
  const page = read('docs/command.md')
  const sorted = (items) => [...new Set(items)].sort()

  expect(sorted(page.match(/(?<=^\| \[`)reeval( [a-z]+)+/gm))).toEqual(sorted(commands.map(({ path }) => path)))
  const options = commands.flatMap(({ command }) => command.options.map(({ long }) => long))
  expect(sorted(page.match(/(?<=[` ])--[a-z][a-z-]*/g))).toEqual(sorted([...options, '--help', '--version']))
})

test('every link within the docs leads to a file, and to a heading that it has', () => {
  const anchorsOf = (path) =>
    (read(path).match(/(?<=^#+ ).*/gm) ?? []).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const path = resolve(REPOSITORY, file ? dirname(page) : page, file)
      return existsSync(path) && (!anchor || anchorsOf(path).includes(anchor)) ? [] : `${page}: ${link.slice(1)}`
    }),
  )
  expect(broken).toEqual([])
})
