import assert from 'node:assert/strict'
import { test } from 'node:test'
import { total } from '../total.js'

test('adds prices exactly', () => {
  assert.equal(total(['0.10', '0.20', '19.99']), '20.29')
})
