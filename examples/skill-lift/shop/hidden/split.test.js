import assert from 'node:assert/strict'
import { test } from 'node:test'
import { split } from '../split.js'

test('loses no cent', () => {
  assert.deepEqual(split('10.00', 3), ['3.34', '3.33', '3.33'])
})
