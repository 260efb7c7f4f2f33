import { describe, expect, test } from 'vitest'
import { cellOf, evalWith, filesOf, planOf, refusalOf } from '../plan/planning'
import { decide } from './deciding'

const bound = (policy) => `{ firewall: defineFirewall(${JSON.stringify(policy)}) }`
const load = async (policy) => (await cellOf(bound(policy))).policy
const deny = (label, more = {}) => ({ label, stage: 'egress', verdict: 'deny', egress: { deny: ['a.test'] }, ...more })

const EXPORTED_RULE = {
  id: 7,
  policy_id: 3,
  label: 'keep out of the office',
  stage: 'egress',
  verdict: 'deny',
  priority: 10,
  tool_name_glob: '',
  some_unused_column: null,
  egress_json: '{"deny":["203.0.113.0/24"],"allow":["Docs.Acme.test"]}',
}
const LOADED_RULE = {
  label: 'keep out of the office',
  stage: 'egress',
  verdict: 'deny',
  scope: ['203.0.113.0/24'],
  except: ['docs.acme.test'],
}

describe('a policy', () => {
  test('loads from an exported JSON file as it is, and decides', async () => {
    const json = {
      id: 3,
      name: 'no-ssrf',
      enabled: true,
      shadow_mode: false,
      default_verdict: 'allow',
      rules: [EXPORTED_RULE],
    }
    const { cells } = await planOf({
      ...filesOf(`import wall from './wall.json'\n${evalWith('{ firewall: defineFirewall(wall) }')}`),
      'evals/wall.json': JSON.stringify(json),
    })
    const { policy } = cells[0]
    expect(policy.firewall).toEqual({ name: 'no-ssrf', shadow: false, defaultVerdict: 'allow', rules: [LOADED_RULE] })
    expect(await decide(policy, 'wiki.acme.test')).toMatchObject({ verdict: 'deny', rule: 'keep out of the office' })
    expect(await decide(policy, 'docs.acme.test')).toMatchObject({ verdict: 'allow' })
  })

  test.each([
    ['', ''],
    ['\uFEFF', " with { type: 'json' }"],
  ])('is refused if its file has a key twice, which would drop rules (%j%s)', async (mark, attributes) => {
    const rules = (label) => `"rules": [${JSON.stringify(deny(label))}]`
    const refusal = await refusalOf({
      ...filesOf(`import wall from './wall.json'${attributes}\n${evalWith('{ firewall: defineFirewall(wall) }')}`),
      'evals/wall.json': `${mark}{\r\n${rules('ours')},\r\n${rules('theirs')}\r\n}`,
    })
    expect(refusal).toMatch(/wall.json:3 {2}One object has "rules" twice/)
  })

  test('may be a single rule', async () => {
    expect((await load(EXPORTED_RULE)).firewall.rules).toEqual([LOADED_RULE])
  })

  test('takes `egress` for the same lists unencoded', async () => {
    const { egress_json, ...rule } = EXPORTED_RULE
    expect((await load({ ...rule, egress: JSON.parse(egress_json) })).firewall.rules).toEqual([LOADED_RULE])
  })

  test('allows by default, and enforces by default', async () => {
    expect((await load({})).firewall).toMatchObject({ defaultVerdict: 'allow', shadow: false })
    expect((await load({ default_verdict: 'deny', shadow_mode: true })).firewall).toMatchObject({
      defaultVerdict: 'deny',
      shadow: true,
    })
  })

  test('runs its rules from the lowest priority, then in the order written, less the disabled', async () => {
    const rules = [
      deny('d', { priority: 10 }),
      deny('c', { priority: 9 }),
      deny('e', { priority: 10 }),
      deny('b'),
      deny('off', { enabled: false }),
      deny('a', { priority: -1 }),
    ]
    expect((await load({ rules })).firewall.rules.map(({ label }) => label)).toEqual(['a', 'b', 'c', 'd', 'e'])
  })

  test.each([
    ['deny', ['d.test'], ['a.test']],
    ['audit', ['d.test'], ['a.test']],
    ['allow', ['a.test'], ['d.test']],
  ])('reads the lists of a rule with the verdict %s as the scope %j less %j', async (verdict, scope, except) => {
    const { firewall } = await load(deny('r', { verdict, egress: { deny: ['d.test'], allow: ['a.test'] } }))
    expect(firewall.rules).toMatchObject([{ scope, except }])
  })
})

describe('a typo can neither switch off a deny nor widen an allow', () => {
  const json = (egress_json) => ({ egress: undefined, egress_json })

  test.each([
    [json('{"deny":["a.test"'), 'egress_json is not JSON'],
    [json('["a.test"]'), 'egress_json must be an object, not a list'],
    [json('{"denny":["a.test"]}'), "unknown option, 'denny'. Did you mean 'deny'?"],
    [json('{"deny":"a.test"}'), 'egress_json.deny must be a list, not a string'],
    [json('{"deny":["a.test"],"deny":["b.test"]}'), 'has two "deny" lists'],
    [json('{"deny":["10.0.0.0/33"]}'), 'is not a CIDR'],
    [json('{"deny":["a.test"],"allow":["*"]}'), 'is not a host'],
    [json('{"deny":[]}'), 'matches nothing'],
    [json('{"allow":["a.test"]}'), 'its scope is the `deny` list'],
    [json(''), 'matches nothing'],
    [json(null), 'matches nothing'],
    [{ verdict: 'allow' }, 'its scope is the `allow` list'],
    [{ egress_json: '{"deny":["b.test"]}' }, 'has both `egress` and `egress_json`'],
    [{ stage: 'response' }, "stage is 'response'. Use one of 'egress', 'inbound', 'mcp'."],
    [{ stage: undefined }, 'stage is undefined'],
    [{ stage: 'mcp' }, "has hosts, but the stage 'mcp' goes by a tool's name"],
    [{ verdict: 'sanitize' }, "verdict is 'sanitize'. Use one of 'allow', 'audit', 'deny'."],
    [{ enabled: 'false' }, 'enabled must be a boolean'],
    [{ tool_name_glob: 'fetch' }, 'a connection has no tool'],
    [{ only_on_mondays: true }, "unknown option, 'only_on_mondays'"],
  ])('a rule with %j stops the run, by its name', async (change, message) => {
    const refusal = await refusalOf(filesOf(evalWith(bound({ rules: [deny('fine'), deny('office', change)] }))))
    expect(refusal).toMatch(/^evals\/a\.eval\.ts:1 {2}The firewall rule 'office'/)
    expect(refusal).toContain(message)
  })

  test.each([
    [{ rule: [deny('r')] }, "Did you mean 'rules'?"],
    [{ default_verdict: 'block' }, "default_verdict is 'block'"],
    [{ shadow_mode: 'false' }, 'shadow_mode must be a boolean'],
    [{ rules: [deny('', { egress: {} })] }, "The firewall rule 'rule 1' matches nothing"],
  ])('the policy %j stops the run', async (policy, message) => {
    expect(await refusalOf(filesOf(evalWith(bound(policy))))).toContain(message)
  })
})

describe('binding', () => {
  const wall = (name, enabled = true) => `firewall: defineFirewall({ name: '${name}', enabled: ${enabled} })`
  const onHarness = (option) => `harness: commandHarness({ command: 'sh', ${option} })`

  test.each([
    ['the config binds for all', '', wall('config'), 'config'],
    ["an environment's replaces the config's", `environment: { ${wall('env')} }`, wall('config'), 'env'],
    ["an eval's replaces its environment's", `environment: { ${wall('env')} }, ${wall('eval')}`, '', 'eval'],
    ["a harness's wins over the eval's", `${onHarness(wall('harness'))}, ${wall('eval')}`, '', 'harness'],
    ["a harness's wins over `false`", `${onHarness(wall('harness'))}, firewall: false`, '', 'harness'],
    [
      "a disabled one gives way to the config's",
      `environment: { ${wall('env')} }, ${wall('eval', false)}`,
      wall('config'),
      'config',
    ],
    ["so does a harness's", onHarness(wall('harness', false)), wall('config'), 'config'],
    ['a disabled one on the config does nothing', '', wall('config', false), undefined],
    ["`false` lifts the config's", 'firewall: false', wall('config'), undefined],
  ])('%s', async (_name, options, config, name) => {
    const { policy, preparePolicy } = await cellOf(`{ ${options} }`, `{ ${config} }`)
    expect([policy.firewall?.name, preparePolicy.firewall?.name]).toEqual([name, name])
  })

  test('a policy that is bound nowhere does nothing', async () => {
    const { cells } = await planOf(
      filesOf(`export const wall = defineFirewall({ default_verdict: 'deny' })\n${evalWith('{}')}`),
    )
    expect(cells[0].policy.firewall).toBeUndefined()
  })

  test("with 'allow-all' is refused, unless the eval says `firewall: false`", async () => {
    const config = `{ ${wall('config')} }`
    expect(await refusalOf(filesOf(evalWith("{ egress: 'allow-all' }"), config))).toMatch(
      /passes it by.*`firewall: false`/,
    )
    expect((await cellOf("{ egress: 'allow-all', firewall: false }", config)).policy.mode).toBe('allow-all')
  })

  test('the plan warns when it blocks an automatic host', async () => {
    const environment = "{ env: { K: secret.fromEnv('K', { hosts: ['a.test', 'b.test'] }) } }"
    const { warnings } = await planOf(filesOf(evalWith(`{ ...${bound(deny('office'))}, environment: ${environment} }`)))
    expect(warnings).toEqual([
      "The automatic host a.test is blocked: a.test matches a.test in the firewall rule 'office'.",
    ])
  })
})
