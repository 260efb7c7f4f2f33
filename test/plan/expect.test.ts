import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { expect as ours } from '../../src/authoring/expect'
import { REPOSITORY } from '../support'

test('every matcher and pattern in the types exists', () => {
  const names = readFileSync(`${REPOSITORY}/src/authoring/matchers.ts`, 'utf8').match(/(?<=^ {2})\w+(?=\()/gm)
  expect(names.length).toBeGreaterThan(30)
  expect(names.filter((name) => typeof (/^to/.test(name) ? ours(1) : ours)[name] !== 'function')).toEqual([])
})

test('toSucceed takes a result or its promise, and shows the end of the output', async () => {
  const failed = { exitCode: 3, stdout: `${'early\n'.repeat(50)}late\n`, stderr: 'why' }
  await ours({ exitCode: 0 }).toSucceed()
  await ours(Promise.resolve(failed)).not.toSucceed()
  await expect(ours(Promise.resolve(failed), 'tests').toSucceed()).rejects.toThrow(
    /^tests: .* exited with 3\n(early\n){19}late\nwhy$/,
  )
  expect(() => ours({ exitCode: 0 }).not.toSucceed()).toThrow('to fail, but it exited with 0')
  expect(() => ours('text').not.toSucceed()).toThrow('takes the result of c.exec()')
})

test('resolves, rejects, patterns and added matchers pass and fail', async () => {
  await ours(Promise.resolve({ a: 'xy' })).resolves.toEqual({ a: ours.stringContaining('x') })
  await ours(Promise.reject(new Error('no'))).rejects.toThrow('no')
  await expect(ours(Promise.resolve(1)).resolves.not.toBe(1)).rejects.toThrow('not to be 1')
  ours.extend({ toBeEven: (value) => ({ pass: value % 2 === 0, message: () => 'odd' }) })
  ours(2).toBeEven()
  expect(() => ours(1).toBeEven()).toThrow('odd')
})
