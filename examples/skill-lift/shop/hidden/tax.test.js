import assert from 'node:assert/strict'
import { test } from 'node:test'
import { tax } from '../tax.js'

test('takes a percentage', () => {
  assert.equal(tax('200.00', 19), '38.00')
})
