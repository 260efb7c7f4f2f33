import { expect, test } from 'vitest'
import { Policy } from '../../src/policy/policy'
import { toolOf } from '../../src/providers/tool-names'
import { allowing, walled } from '../policy/deciding'

const servers = [{ name: 'my-docs', url: 'https://mcp.test/mcp' }, { name: 'db' }]
const rule = (stage, verdict, glob) => ({ stage, verdict, glob, label: glob })
const decide = (spec, offer, stage = 'inbound') =>
  new Policy({ mode: 'proxy', allow: [], shadow: false, automatic: [], routes: [], ...spec }).decideTool(
    stage,
    toolOf(offer, servers),
  )

test.each([
  { name: 'mcp__my-docs__fetch_url' },
  { name: 'mcp__my_docs__fetch_url' },
  { name: 'fetch_url', namespace: 'mcp__my_docs' },
  { name: 'fetch_url', namespace: 'mcp__my_docs__' },
  { name: 'mcp_my-docs_fetch_url' },
  { name: 'my-docs_fetch_url' },
])("one rule serves each harness's name for an MCP tool: %j", (offer) => {
  for (const glob of ['my-docs.fetch_url', '*.fetch_url', 'fetch_url', 'MY-DOCS.*']) {
    expect(decide(walled([rule('inbound', 'deny', glob)]), offer)).toMatchObject({ verdict: 'deny', rule: glob })
  }
  for (const glob of ['db.*', 'fetch', 'my-docs']) {
    expect(decide(walled([rule('inbound', 'deny', glob)]), offer).verdict).toBe('allow')
  }
})

test('the first rule of the stage decides, and the default verdict takes no tool away', () => {
  const rules = [rule('mcp', 'deny', '*'), rule('inbound', 'audit', 'Web*'), rule('inbound', 'deny', 'WebFetch')]
  const spec = walled(rules, { defaultVerdict: 'deny' })
  expect(decide(spec, { name: 'webfetch' })).toMatchObject({ verdict: 'audit', rule: 'Web*' })
  expect(decide(spec, { name: 'Bash' })).toEqual({ verdict: 'allow', reason: 'no inbound rule matches Bash' })
})

test('an mcp rule hides a tool from the model only where the gateway would not see the call', () => {
  const spec = walled([rule('inbound', 'allow', '*'), rule('mcp', 'deny', '*.drop')])
  expect(decide(spec, { name: 'mcp__db__drop' }).verdict).toBe('deny')
  expect(decide(spec, { name: 'mcp__undeclared__drop' }).verdict).toBe('deny')
  expect(decide(spec, { name: 'mcp__my-docs__drop' }).verdict).toBe('allow')
  expect(decide(spec, { name: 'mcp__my-docs__drop' }, 'mcp').verdict).toBe('deny')
})

const closed = { mode: 'deny-all' }

test.each([
  ["'proxy'", {}, 'allow'],
  ["'deny-all'", closed, 'deny'],
  ['an allowlist', allowing('a.test'), 'deny'],
  ['a firewall that denies by default', walled([], { defaultVerdict: 'deny' }), 'deny'],
  ['a rule that allows it', { ...closed, ...walled([rule('inbound', 'allow', 'web_search')]) }, 'allow'],
  ['a rule that only audits', { ...closed, ...walled([rule('inbound', 'audit', '*')]) }, 'deny'],
  [
    "'deny-all' and a shadow firewall",
    { ...closed, ...walled([rule('inbound', 'deny', '*')], { shadow: true }) },
    'deny',
  ],
  ['a shadow allowlist', { ...allowing('a.test'), shadow: true }, 'audit'],
  ['a shadow firewall', walled([], { defaultVerdict: 'deny', shadow: true }), 'audit'],
])("the provider's own search, under %s", (_name, spec, verdict) => {
  const ruling = decide(spec, { name: 'web_search', isHosted: true })
  expect(ruling.verdict).toBe(verdict)
  expect(ruling.reason.startsWith('[shadow] would deny')).toBe(verdict === 'audit')
})
