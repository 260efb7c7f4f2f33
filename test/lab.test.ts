import { networkInterfaces } from 'node:os'
import { pathToFileURL } from 'node:url'
import { describe, expect, test } from 'vitest'
import {
  afterThisFile,
  containersOf,
  createProject,
  dockerCli,
  GITHUB_TOKEN,
  IMAGES,
  labUpstream,
  needs,
  needsEngine,
  REPOSITORY,
  routedUpstream,
  runAction,
  runProcess,
  startProcess,
  startResultsService,
} from './support'

const node = (script: string) => [process.execPath, '--input-type=module', '--eval', script]
const fetchFrom = (url: string, init = {}) =>
  node(`console.log(await fetch('${url}', ${JSON.stringify(init)}).then((r) => r.text(), (error) => error.cause.code))`)

describe('a process under test', () => {
  test("gets none of this machine's settings", async () => {
    const { stdout } = await runProcess(createProject(), ['env'])
    expect(stdout).not.toMatch(/^(\w*proxy|SSL_CERT_\w+|CI|VITEST\w*|REEVAL_LAB)=/im)
  })

  test('can be signalled once it has printed something', async () => {
    const started = startProcess(createProject(), node("console.log('ready'); setTimeout(() => {}, 60_000)"))
    await started.waitForOutput('ready')
    started.child.kill('SIGTERM')
    expect(await started.finished).toMatchObject({ exitCode: null, signal: 'SIGTERM' })
  })
})

describe('a mock upstream', () => {
  test.for(['https', 'http', 'h2'] as const)('records a request over %s', async (protocol) => {
    const api = await routedUpstream('api.lab.test', {
      protocol,
      handler: ({ body }, reply) => reply.end(`got ${body}`),
    })
    const url = `${new URL(api.url).protocol}//127.0.0.1:${api.localPort}/pay?id=1`
    const init = { method: 'POST', headers: { 'x-key': 'k' }, body: 'ten' }
    expect((await runProcess(createProject(), fetchFrom(url, init))).stdout).toBe('got ten\n')
    expect(api.requests).toMatchObject([{ ...init, url: '/pay?id=1' }])
  })

  test.for([
    ['expired', 'CERT_HAS_EXPIRED'],
    ['wrong-name', 'ERR_TLS_CERT_ALTNAME_INVALID'],
    ['untrusted', 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
  ] as const)('can present a certificate that is %s', async ([certificate, code]) => {
    const api = await routedUpstream('api.lab.test', { certificate })
    const { stdout } = await runProcess(createProject(), fetchFrom(`https://127.0.0.1:${api.localPort}`))
    expect(stdout.trim()).toBe(code)
  })
})

describe('the lab network', needs('labHosts'), () => {
  test('has no default route', async () => {
    const { stdout } = await runProcess(createProject(), ['cat', '/proc/net/route'])
    expect(stdout).toMatch(/^Iface/)
    expect(stdout).not.toMatch(/^\S+\t00000000\t/m)
  })

  test('gives one name a different host in each process, at addresses that are on no interface', async () => {
    const ranges = ['public', 'private', 'ipv6'] as const
    const answers = ranges.map(async (range) => {
      const api = await labUpstream('api.lab.test', { range, handler: (_, reply) => reply.end(range) })
      expect(JSON.stringify(networkInterfaces())).not.toContain(`"${api.address}"`)
      return (await runProcess(createProject(), fetchFrom(api.url), { hosts: [api] })).stdout.trim()
    })
    expect(await Promise.all(answers)).toEqual(ranges)
  })

  test('lets a container with a network reach a lab host by address', needs('privateEngine', 'baseImage'), async () => {
    const { address } = await labUpstream('api.lab.test', { protocol: 'http' })
    expect(await dockerCli('run', '--rm', IMAGES.base, 'curl', '-sS', '-m', '10', address)).toBe('ok')
  })
})

describe.concurrent('the images', () => {
  const check = (name: keyof typeof IMAGES, script: string, expected: RegExp) =>
    test(name, needs(`${name}Image`), async () => {
      expect(await dockerCli('run', '--rm', '--network=none', IMAGES[name], 'sh', '-ec', script)).toMatch(expected)
    })
  const has = (commands: string) => `for name in ${commands}; do command -v $name; done`

  check('base', `${has('curl wget git python3 pip ps openssl rg')}; npm -v; node -v`, /^v24\./m)
  check('bare', "find / -xdev -name '*.so*' -o -name node | wc -l", /^0$/)
  check('musl', '/lib/ld-musl-*.so.1 2>&1 | head -n 1', /^musl libc/)
  check(
    'clients',
    `${has('javac chromium psql pg_ctlcluster ssh')}; python3 -c 'import requests, httpx, aiohttp'; node20 -v`,
    /^v20\./m,
  )
})

test("containersOf lists the containers of one project's runs", needsEngine, async () => {
  const id = `lab-${crypto.randomUUID()}`
  const container = await dockerCli('create', '--label', `reeval.run=${id}`, IMAGES.base)
  afterThisFile(() => dockerCli('rm', '--force', container))
  expect(await containersOf(createProject({ 'out/run.json': JSON.stringify({ id }) }))).toEqual([
    container.slice(0, 12),
  ])
  expect(await containersOf(createProject({ 'out/run.json': '{ "id": "another" }' }))).toEqual([])
})

describe('the stand-in for a runner', needs('node24'), () => {
  const library = (name: string, entry = name) =>
    pathToFileURL(`${REPOSITORY}/node_modules/@actions/${name}/lib/${entry}.js`).href
  const actionOf = (main: string) =>
    createProject({
      'action.yml': `
        inputs: { github-token: { default: '\${{ github.token }}' }, name: { default: nobody } }
        runs: { using: node24, main: main.mjs, post: post.mjs }`,
      'main.mjs': `
        import * as core from '${library('core')}'
        import * as cache from '${library('cache')}'
        import artifact from '${library('artifact')}'
        ${main}`,
      'post.mjs': "console.log('post saw', process.env.STATE_mark)",
    }).dir

  test('passes inputs and state, and collects what a step reports', async () => {
    const uses = actionOf(`
      core.setSecret('hidden')
      core.saveState('mark', process.version)
      core.setOutput('inputs', core.getInput('name') + '\\n' + core.getInput('github-token'))
      await core.summary.addRaw('# Verdict').write()
      core.error('50%\\nfailed', { file: 'a,b.ts', startLine: 7 })
      process.exitCode = 1`)
    const job = await runAction(createProject(), { uses, inputs: { name: 'Ada' } })
    expect(job).toMatchObject({
      exitCode: 1,
      outputs: { inputs: `Ada\n${GITHUB_TOKEN}` },
      summary: '# Verdict',
      masks: ['hidden'],
      annotations: [{ level: 'error', message: '50%\nfailed', file: 'a,b.ts', line: '7' }],
    })
    expect(job.log).toContain('post saw v24.')
    expect(job.log).not.toContain('hidden')
  })

  test("carries the toolkit's artifacts and caches from one job to the next", async () => {
    const service = await startResultsService()
    const first = await runAction(createProject({ 'out/a/run.json': '{}', 'image.tar': 'layers' }), {
      service,
      uses: actionOf(`
        await artifact.uploadArtifact('records', ['out/a/run.json'], 'out')
        core.setOutput('miss', String(await cache.restoreCache(['image.tar'], 'image-1')))
        await cache.saveCache(['image.tar'], 'image-1')`),
    })
    expect(first, first.log).toMatchObject({
      outputs: { miss: 'undefined' },
      artifacts: { records: { 'a/run.json': '{}' } },
    })

    const project = createProject()
    const second = await runAction(project, {
      service,
      uses: actionOf(`
        const [{ id, digest }] = (await artifact.listArtifacts()).artifacts
        const { digestMismatch } = await artifact.downloadArtifact(id, { path: 'in', expectedHash: digest })
        core.setOutput('mismatch', digestMismatch)
        await artifact.deleteArtifact('records')
        core.setOutput('hit', await cache.restoreCache(['image.tar'], 'image-2', ['image-']))`),
    })
    expect(second.outputs, second.log).toEqual({ mismatch: 'false', hit: 'image-1' })
    expect([project.read('in/a/run.json'), project.read('image.tar')]).toEqual(['{}', 'layers'])
    expect(service.artifacts()).toEqual({})
  })
})
