import { afterEach, expect, test, vi } from 'vitest'
import { claudeCode } from '../../src/harness/clis/claude-code'
import { Watch } from '../../src/harness/watch/watch'

// Orders of events and spans of time that a run cannot be made to show. faults.test.ts has the rest.

const spec = { kind: 'claude-code', name: 'claude-code', version: '1.0.0', args: [] }
const key = { name: 'KEY', source: 'KEY', hosts: ['api.anthropic.com'] }
const GAVE_UP = { failed: true, reported: 'It gave up.', stderr: '' }

const request = (second: number, status: number, more = {}) => ({
  time: new Date(second * 1000).toISOString(),
  stage: 'egress',
  verdict: 'allow',
  egress_host: 'api.anthropic.com',
  egress_port: 443,
  egress_url: 'https://api.anthropic.com/v1/messages?beta=',
  method: 'POST',
  keys: ['KEY'],
  status,
  ...more,
})

const watchWith = (pending = []) => new Watch(claudeCode, spec, { key, servers: {}, pending: () => pending })

afterEach(() => vi.useRealTimers())

test.each([
  ['a failure whose request is still open', [request(1, 200)], [request(2, 529)], /answered 529/],
  ['an earlier answer that is closed late', [request(1, 200), request(3, 529), request(2, 200)], [], /answered 529/],
  ['an earlier failure that is closed late', [request(2, 200), request(1, 529)], [], undefined],
  [
    'a long answer that breaks after a short one',
    [request(2, 200), request(1, 200, { error: 'the provider reported overloaded_error' })],
    [],
    /overloaded_error/,
  ],
  ['a client that hangs up', [request(1, 200, { error: 'the client hung up' })], [], undefined],
  ['a 404 while the first answer still streams', [request(2, 404)], [request(1, 200)], undefined],
])('%s', (_, closed, pending, cause) => {
  const watch = watchWith(pending)
  for (const event of closed) watch.see(event)

  expect(watch.faultAfter(GAVE_UP)?.message).toEqual(cause && expect.stringMatching(cause))
})

test('a turn is ended after three minutes of an outage, counted from the last answer', async () => {
  vi.useFakeTimers({ now: 0 })
  const watch = watchWith()
  const ended = await watch.during(async (hopeless) =>
    [529, 529, 200, 429, 503, 429].map((status, index) => {
      vi.setSystemTime(index * 100_000)
      watch.see(request(index * 100, status))
      return hopeless.aborted
    }),
  )

  expect(ended).toEqual([false, false, false, false, false, true])
  expect(watch.faultAfter({ failed: true, stderr: '' })).toMatchObject({ retryable: true })
})
