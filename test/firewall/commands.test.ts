import { describe, expect, test } from 'vitest'
import { filesOf } from '../plan/planning'
import { event, policy, runOf } from '../records/samples'
import { createProject, reeval } from '../support'

const at = (egress_host, more = {}) => event({ egress_host, egress_addresses: ['203.0.113.9'], ...more })
const EVENTS = [
  at('stays.test'),
  at('goes.test'),
  at('goes.test'),
  at('office.test', { egress_addresses: ['198.51.100.7'] }),
  at('comes.test', { verdict: 'deny', egress_addresses: undefined }),
  // Refused by a secret's `only`, on a host that the policy lets through.
  at('stays.test', { verdict: 'deny' }),
  at('goes.test', { phase: 'prepare', attempt: 'prepare-1' }),
  at('model.test', { stage: 'mcp', verdict: 'audit', tool_name: 'docs.search', attempt: 'b-1' }),
]

const project = createProject({
  ...filesOf(`
    const firewall = defineFirewall({ label: 'office', stage: 'egress', verdict: 'deny', egress: { deny: ['198.51.100.0/24'] } })
    evaluate('eval a', { egress: { allow: ['stays.test', 'office.test', 'comes.test'] }, firewall }, () => {})
    evaluate('eval b', () => {})`),
  'old/events.jsonl': EVENTS.map((event) => `${JSON.stringify(event)}\n`).join(''),
  'old/run.json': JSON.stringify(
    runOf(['P', 'P'], {
      policies: { p: policy({ mode: 'allowlist', allow: ['stays.test', 'goes.test', 'office.test'] }) },
    }),
  ),
})

async function linesOf(command, exitCode = 0) {
  const result = await reeval(project, command.split(' '))
  expect(result.exitCode, result.output).toBe(exitCode)
  return result.output
    .trimEnd()
    .split('\n')
    .map((line) => line.trim().replace(/ +/g, ' '))
}

describe.concurrent('reeval events', () => {
  test.each([
    ['--verdict deny', ['comes.test', 'stays.test']],
    ['--stage mcp', ['model.test']],
    ['--host 198.51.100.0/24', ['office.test']],
    ['--host GOES.test --eval Eval', ['goes.test', 'goes.test']],
  ])('%s', async (filters, hosts) => {
    const lines = await linesOf(`events old --json ${filters}`)
    expect(lines.map((line) => JSON.parse(line).egress_host)).toEqual(hosts)
  })

  test('--tools rolls the log up by tool', async () => {
    expect((await linesOf('events old --tools')).slice(1)).toEqual(['docs.search mcp 0 1 0'])
  })

  test.each([
    ['events old --verdict blocked', "--verdict has 'blocked'. Write one of: allow, audit, deny."],
    ['events', 'There is no run in .reeval/runs'],
  ])('`%s` is refused', async (command, message) => {
    expect(await linesOf(command, 2)).toEqual([expect.stringContaining(message)])
  })
})

describe.concurrent('reeval policy test', () => {
  test('judges hosts, ports and URLs under each distinct policy, with the addresses that it is given', async () => {
    const resolve = '--resolve office.test=203.0.113.9 --resolve office.test=198.51.100.7'
    const lines = await linesOf(`policy test http://Stays.test/a?b stays.test:22 office.test 10.0.0.1 ${resolve}`)
    expect(lines.filter((line) => /^(The policy|allow|deny)/.test(line))).toEqual([
      'The policy of evals/a.eval.ts › eval a (default)',
      ...['allow stays.test:80', 'deny stays.test:22', 'deny office.test:443 rule: office', 'deny 10.0.0.1:443'],
      'The policy of evals/a.eval.ts › eval b (default)',
      ...['allow stays.test:80', 'allow stays.test:22', 'allow office.test:443', 'deny 10.0.0.1:443'],
    ])
    expect(lines).toContain('· Its addresses could change this. Supply one with --resolve stays.test=IP.')
  })

  test('--against lists what the policy would change, and nothing that it would not', async () => {
    expect((await linesOf('policy test --against old')).slice(1)).toEqual([
      "goes.test:443 2 allow → deny goes.test isn't in the allowlist",
      "office.test:443 1 allow → deny office.test matches 198.51.100.0/24 in the firewall rule 'office'",
      'comes.test:443 1 deny → allow in the allowlist as comes.test (by name: no address was recorded)',
      '4 of 5 recorded requests would change.',
      expect.stringMatching(/^Not replayed: 3 events/),
    ])
  })

  test.each([
    ['*.example.com', 'is not a destination'],
    ['a.test --resolve a.test', 'Write it like api.example.com=203.0.113.7'],
  ])('`%s` is refused', async (args, message) => {
    expect(await linesOf(`policy test ${args}`, 2)).toEqual([expect.stringContaining(message)])
  })
})
