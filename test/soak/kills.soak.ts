import { test } from 'vitest'
import { needsEngine } from '../support'
import { killAndResume } from '../support/faults'

test('a run survives 50 kills', needsEngine, () => killAndResume({ kills: 50, attempts: 150, seed: 50 }))
