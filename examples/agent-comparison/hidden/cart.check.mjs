import assert from 'node:assert/strict'
import { test } from 'node:test'
import { total } from './cart.mjs'

test('counts each item as often as it is bought', () => {
  assert.equal(total([{ cents: 250, quantity: 2 }]), 500)
  assert.equal(total([{ cents: 250, quantity: 0 }]), 0)
  assert.equal(total([]), 0)
})

test('refuses a negative quantity', () => {
  assert.throws(() => total([{ cents: 250, quantity: -1 }]), RangeError)
})
