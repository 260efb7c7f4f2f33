import { describe, expect, test } from 'vitest'
import { DEFAULT_EGRESS_ALLOW } from '../../src/policy/defaults'
import { cellOf, evalWith, filesOf, planOf, refusalOf, withImports } from './planning'

const inEnvironment = (options) => `{ environment: defineEnvironment('x', ${options}) }`
const withEnv = (env, config?) => filesOf(evalWith(inEnvironment(`{ env: ${env} }`)), config)

describe('an environment', () => {
  test('may be an object, a function of the tools, or written in place', async () => {
    const options = "{ env: { K: secret.fromEnv('K', { hosts: ['a.test'] }) } }"
    for (const written of [
      inEnvironment(options),
      inEnvironment(`({ secret }) => (${options})`),
      `{ environment: ${options} }`,
    ]) {
      expect((await cellOf(written)).secrets).toMatchObject([{ name: 'K', hosts: ['a.test'] }])
    }
  })

  test('extends another: maps merge by key, steps are appended, and paths stay with the file that names them', async () => {
    const { cells, root } = await planOf({
      'shared/shop/index.js': '',
      'shared/skill/SKILL.md': '',
      'shared/base.ts': withImports(`export const base = defineEnvironment('base', {
        workspace: { from: './shop', exclude: ['*.log'] }, skills: ['./skill'], egress: 'deny-all',
        env: { A: '1', B: '1' }, files: { a: '1', b: '1' }, routes: { 'a.test:1': '127.0.0.1:1', 'b.test:1': '127.0.0.1:1' },
        prepare: ['one'], setup: ['one'] })`),
      'evals/data.bin': '',
      ...filesOf(`import { base } from '../shared/base'
        ${evalWith(
          inEnvironment(`{ extends: base, env: { B: '2' }, files: { b: { from: './data.bin' } }, routes: { 'B.test:1': '127.0.0.1:2' },
          prepare: [{ run: 'two', user: 'root' }], setup: [{ run: 'two', background: true, ready: 'up' }] }`),
        )}`),
    })
    expect(cells[0].policy.mode).toBe('deny-all')
    expect(cells[0].environment).toMatchObject({
      name: 'x',
      workspace: { from: `${root}/shared/shop`, exclude: ['*.log'] },
      skills: [`${root}/shared/skill`],
      env: { A: '1', B: '2' },
      files: [
        { dest: 'a', text: '1' },
        { dest: 'b', from: `${root}/evals/data.bin` },
      ],
      routes: [{ to: '127.0.0.1:1' }, { from: 'b.test:1', to: '127.0.0.1:2' }],
      prepare: [
        { run: 'one', root: false },
        { run: 'two', root: true },
      ],
      setup: [{ run: 'one' }, { run: 'two', background: true, ready: 'up' }],
    })
  })

  test('with a Dockerfile is said to be built unfiltered', async () => {
    const plan = await planOf({
      ...filesOf(evalWith("{ sandbox: docker({ dockerfile: '../Dockerfile' }) }")),
      Dockerfile: '',
    })
    expect(plan.warnings).toEqual([
      'Dockerfile is built by the engine, whose traffic is neither filtered nor recorded.',
    ])
  })
})

describe('a secret', () => {
  test.each([
    ['gemini', ['generativelanguage.googleapis.com']],
    ['openai', ['api.openai.com']],
    ['anthropic', ['api.anthropic.com']],
    ['github', ['github.com', 'api.github.com', 'uploads.github.com']],
  ])('has the preset %s', async (preset, hosts) => {
    const { cells, warnings } = await planOf(withEnv(`{ K: secret.fromEnv('K', { hosts: secret.hosts.${preset} }) }`))
    expect([cells[0].secrets[0].hosts, warnings]).toEqual([hosts, []])
  })

  test('goes in headers by default, and two variables may share one of the host', async () => {
    const { cells } = await planOf(
      withEnv(
        `{ A: secret.fromEnv('K', { hosts: ['a.test'], headers: ['X-Key'] }), B: secret.fromEnv('K', { hosts: ['b.test'], in: ['query'], to: 'checks' }) }`,
      ),
    )
    expect(cells[0].secrets).toMatchObject([
      { name: 'A', source: 'K', in: ['headers'], headers: ['x-key'], to: 'all' },
      { name: 'B', source: 'K', in: ['headers', 'query'], to: 'checks' },
    ])
  })

  const unbrokered = "{ NAME: secret.fromEnv('SOURCE') }"
  const warning = /^NAME is in the sandbox as its real value\. .*secret\.fromEnv\('SOURCE', \{ hosts: /

  test('with no hosts is warned of, with the way to add them', async () => {
    expect((await planOf(withEnv(unbrokered))).warnings).toEqual([expect.stringMatching(warning)])
  })

  test("with no hosts is an error under unbrokered: 'error'", async () => {
    expect(await refusalOf(withEnv(unbrokered, "{ secrets: { unbrokered: 'error' } }"))).toMatch(warning)
  })

  test('brokered to a wildcard over shared hosting is warned of', async () => {
    const { warnings } = await planOf(withEnv("{ K: secret.fromEnv('K', { hosts: ['*.github.io'] }) }"))
    expect(warnings).toEqual([expect.stringContaining('anyone can get a host')])
  })

  test.each([
    ["{ to: 'checks' }", 'has `to`, which needs `hosts`'],
    ["{ to: 'prepare' }", 'has `to`, which needs `hosts`'],
    ['{ hosts: secret.hosts.gihtub }', 'has `hosts: undefined`'],
    ['{ hosts: [] }', 'hosts is empty'],
    ["{ host: ['a.test'] }", "Did you mean 'hosts'?"],
    ["['a.test']", 'takes its options as an object'],
  ])('with the options %s is refused, not handed over as its real value', async (options, message) => {
    expect(await refusalOf(withEnv(`{ K: secret.fromEnv('K', ${options}) }`))).toContain(message)
  })
})

describe('a string literal', () => {
  test.each(['API_KEY', 'GH_TOKEN', 'APP_SECRET', 'DB_PASSWORD', 'PGPASSWORD'])(
    'under %s is refused, and not printed',
    async (name) => {
      const message = await refusalOf(withEnv(`{ ${name}: 'hunter2' }`))
      expect(message).toContain(`has a plain string for ${name}`)
      expect(message).not.toContain('hunter2')
    },
  )

  test('passes under a plain name, or marked as no secret', async () => {
    const { cells } = await planOf(withEnv("{ KEYBOARD: 'us', API_KEY: { literal: 'test' } }"))
    expect(cells[0].environment.env).toEqual({ KEYBOARD: 'us', API_KEY: 'test' })
  })
})

describe('egress', () => {
  test('entries are made canonical, and an empty list is deny-all', async () => {
    const allow = "[' PyPI.org. ', 'pypi.org', '*.Example.com:8443', '2001:DB8::/32', 'bücher.example']"
    expect((await cellOf(`{ egress: { allow: ${allow} } }`)).policy).toMatchObject({
      mode: 'allowlist',
      allow: ['pypi.org', '*.example.com:8443', '2001:db8::/32', 'xn--bcher-kva.example'],
    })
    expect((await cellOf('{ egress: { allow: [] } }')).policy.mode).toBe('deny-all')
  })

  test.each(['*.com', '*.co.uk', '*.ck'])('refuses %s', async (entry) => {
    expect(await refusalOf(filesOf(evalWith(`{ egress: { allow: ['${entry}'] } }`)))).toContain(
      "covers everyone's domains",
    )
  })

  test('reads a list that many evals share only once', async () => {
    const { cells } = await planOf(
      filesOf("const allow = ['A.test']; evaluate.each([1, 2])('e', () => ({ egress: { allow } }), () => {})"),
    )
    expect(cells[0].policy.allow).toEqual(['a.test'])
    expect(cells[1].policy.allow).toBe(cells[0].policy.allow)
  })

  test('takes DEFAULT_EGRESS_ALLOW as it is', async () => {
    expect((await cellOf('{ egress: { allow: DEFAULT_EGRESS_ALLOW } }')).policy.allow).toEqual(DEFAULT_EGRESS_ALLOW)
  })

  test("has the harness's, the secrets', the MCP servers' and the routes' hosts as automatic ones, but not those of prepare", async () => {
    const cell = await cellOf(`{
      egress: 'deny-all', harness: commandHarness({ command: 'sh', hosts: ['agent.test'] }),
      environment: {
        env: { A: secret.fromEnv('A', { hosts: ['secret.test'] }), B: secret.fromEnv('B', { hosts: ['registry.test'], to: 'prepare' }) },
        mcp: { docs: { url: 'https://mcp.test:8443/mcp' } }, routes: { 'db.test:5432': '127.0.0.1:5432' } } }`)
    const hostsOf = ({ automatic }) => automatic.map(({ entry }) => entry).sort()
    expect(hostsOf(cell.policy)).toEqual(['agent.test', 'db.test:5432', 'mcp.test:8443', 'secret.test'])
    expect([cell.preparePolicy.mode, hostsOf(cell.preparePolicy)]).toEqual(['proxy', ['db.test:5432', 'registry.test']])
  })

  test.each([
    ['the config', '{}', "{ egress: 'allow-all', profiles: { p: {} } }", 1],
    ['a profile', '{}', "{ profiles: { p: { defaults: { egress: 'allow-all' } } } }", 1],
    ['one eval', "{ egress: 'allow-all' }", '{ profiles: { p: {} } }', 0],
  ])("'allow-all' on %s", async (_level, options, config, warnings) => {
    const plan = await planOf(filesOf(evalWith(options), config), { profile: 'p' })
    expect(plan.warnings.filter((warning) => warning.includes('allow-all'))).toHaveLength(warnings)
  })
})

describe('fakeSandbox()', () => {
  const fake = (option) => filesOf(evalWith(`{ sandbox: fakeSandbox(), ${option} }`))

  test.each([
    "egress: 'deny-all'",
    "egress: { allow: ['a.test'] }",
    "firewall: defineFirewall({ default_verdict: 'deny' })",
    "firewall: defineFirewall({ stage: 'egress', verdict: 'deny', egress: { deny: ['a.test'] } })",
  ])('is refused with %s', async (option) => {
    expect(await refusalOf(fake(option))).toContain('which fakeSandbox() cannot enforce')
  })

  test.each([
    "egress: { allow: ['a.test'], shadow: true }",
    "firewall: defineFirewall({ default_verdict: 'deny', shadow_mode: true })",
  ])('takes %s, and says that it isolates nothing', async (option) => {
    expect((await planOf(fake(option))).warnings).toEqual([expect.stringContaining('isolates nothing')])
  })
})
