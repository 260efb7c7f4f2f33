// The Action as a runner starts it, from a repository with no node_modules, against a real engine.
import { randomBytes } from 'node:crypto'
import { stripVTControlCharacters } from 'node:util'
import { beforeAll, describe, expect, test } from 'vitest'
import {
  attemptOf,
  containersOf,
  demanding,
  dockerCli,
  gitHost,
  labUpstream,
  needs,
  npmRegistry,
  outcomeOf,
  pythonIndex,
  routedUpstream,
  runAction,
  runProcess,
  scriptedProject,
} from './support'

const newKey = () => `live_${randomBytes(16).toString('hex')}`
const PLACEHOLDER = /^Bearer reeval_secret_[A-Za-z0-9]{32}$/
const inAction = needs('engine', 'baseImage', 'node24')

describe('a job with brokered keys', inAction, () => {
  const [KEY, ADMIN, EXPOSED] = [newKey(), newKey(), newKey()]
  const CLIENTS = {
    curl: 'curl -fsS -H "Authorization: Bearer $KEY" https://api.lab.test/curl',
    git: 'git clone --quiet https://x:$KEY@git.lab.test/repo.git && cat repo/answer',
    npm: `echo '//npm.lab.test/:_authToken=\${KEY}' > .npmrc && echo '{}' > package.json &&
      npm install --silent --no-audit --registry https://npm.lab.test answer && node -p 'require("answer")'`,
    pip: `pip install --quiet --disable-pip-version-check --target . --index-url https://x:$KEY@pypi.lab.test/simple answer &&
      python3 -c 'import answer'`,
    fetch: `node -e 'fetch("https://api.lab.test/fetch", { headers: { authorization: "Bearer " + process.env.KEY } })
      .then((response) => response.text()).then(console.log)'`,
  }
  let job
  let project
  let mocks
  let found

  /** Looks for each value from outside: in the container's settings, files and processes. */
  async function searchContainer(mark) {
    const ids = await containersOf(project)
    for (const id of ids) {
      const marked = await dockerCli('exec', id, 'test', '-e', mark).then(
        () => true,
        () => false,
      )
      if (!marked) continue
      // A process's environment is open only to its own user and group, so look as each of the three.
      const environs = ['0:0', '10001:10001', '10001:10002'].map((user) =>
        dockerCli('exec', '--user', user, id, 'sh', '-c', 'cat /proc/*/environ /proc/*/cmdline; true'),
      )
      const processes = (await Promise.all(environs)).join('')
      const grep =
        'grep -rhoasF -D skip -f - /.reeval* /etc /home /root /run /tmp /var /workspace /dev/shm --exclude-dir=runtime'
      const files = await runProcess(project, ['docker', 'exec', '-i', id, 'sh', '-c', grep], {
        input: [KEY, ADMIN, EXPOSED].join('\n'),
      })
      return {
        processes,
        files: files.stdout,
        settings: await dockerCli('inspect', id),
        changed: await dockerCli('diff', id),
      }
    }
    throw new Error('No container has the mark.')
  }

  beforeAll(async () => {
    const api = async (request, response) => {
      if (request.url === '/hold') found = await searchContainer('/workspace/mark').finally(() => response.end())
      else if (request.url === '/echo') response.end(request.headers.authorization)
      else if (request.url === '/latest') response.end(mocks.other.requests.at(-1)?.headers.authorization)
      else if (request.url === '/borrowed-yet')
        response.end(mocks.api.requests.find(({ url }) => url === '/borrowed')?.url)
      else response.end('ok')
    }
    mocks = {
      api: await routedUpstream('api.lab.test', { handler: api }),
      git: await routedUpstream('git.lab.test', { handler: demanding(KEY, gitHost({ answer: 'ok' }).handler) }),
      npm: await routedUpstream('npm.lab.test', {
        handler: demanding(KEY, await npmRegistry('answer', { 'index.js': 'module.exports = "ok"' })),
      }),
      pip: await routedUpstream('pypi.lab.test', { handler: demanding(KEY, pythonIndex('answer', 'print("ok")')) }),
      plain: await routedUpstream('api.lab.test', { protocol: 'http' }),
      other: await routedUpstream('other.lab.test'),
    }
    const routes = Object.assign({}, ...Object.values(mocks).map((mock) => mock.routes))
    project = scriptedProject(`
      const hosts = ['api.lab.test', 'git.lab.test', 'npm.lab.test', 'pypi.lab.test']
      const environment = defineEnvironment('keys', {
        env: {
          KEY: secret.fromEnv('KEY', { hosts }),
          ADMIN: secret.fromEnv('ADMIN', { hosts, to: 'checks' }),
          ANYWHERE: secret.fromEnv('KEY', { hosts, in: ['query', 'body'] }),
          EXPOSED: secret.fromEnv('EXPOSED'),
        },
        routes: ${JSON.stringify(routes)},
        egress: 'deny-all',
      })
      const call = (url, key = '$KEY') => 'curl -fsS -H "Authorization: Bearer ' + key + '" ' + url + ';'
      group('client', { environment }, () => {
        for (const [name, script] of Object.entries(${JSON.stringify(CLIENTS)})) {
          evaluate(name, async (c) => {
            const turn = await c.send('exec 2>&1;' + script)
            expect(turn.text.trim()).toBe('ok')
          })
        }
      })
      evaluate('looks for the key', { environment }, async (c) => {
        const { text } = await c.send('env | tee mark;' + call('https://api.lab.test/echo | tee echoed') + call('https://api.lab.test/hold'))
        console.log(text)
        expect(await c.readFile('echoed')).toMatch(${PLACEHOLDER})
      })
      evaluate('sends it elsewhere', { environment }, async (c) => {
        await c.send(call('http://api.lab.test/plain') + call('https://api.lab.test/agent', '$ADMIN') + call('https://other.lab.test/'))
        await c.send('curl -fsS -d "a=$KEY&b=$ANYWHERE" "https://api.lab.test/places?a=$KEY&b=$ANYWHERE"')
        await expect(c.exec(call('https://api.lab.test/check', '$ADMIN'))).toSucceed()
        await c.send(call('https://refused.lab.test/'))
        // Its placeholder must be live while another attempt tries it.
        await c.exec('until [ -n "$(curl -fsS https://api.lab.test/borrowed-yet)" ]; do sleep 0.1; done', { timeout: '60s' })
      })
      evaluate('borrows a placeholder', { environment }, async (c) => {
        await c.send('for i in $(seq 600); do other=$(curl -fsS https://api.lab.test/latest) && [ -n "$other" ] && break; sleep 0.1; done;' +
          'curl -fsS -H "Authorization: $other" https://api.lab.test/borrowed')
      })
      evaluate('fails', { environment }, async (c) => {
        await expect(c.exec('echo "$EXPOSED"; exit 7')).toSucceed()
      })`)
    job = await runAction(project, {
      env: { KEY },
      inputs: { secrets: `ADMIN=${ADMIN}\nEXPOSED=${EXPOSED}`, verbose: 'true' },
    })
  }, 240_000)

  const sentTo = (path) => mocks.api.requests.find(({ url }) => url.startsWith(path))

  test.each(Object.keys(CLIENTS))('%s works through the gateway', (client) => {
    expect(outcomeOf(job.records.run, `client › ${client}`)).toBe('passed')
  })

  test('the upstream receives the real key', () => {
    for (const path of ['/curl', '/fetch']) expect(sentTo(path).headers.authorization).toBe(`Bearer ${KEY}`)
    expect(mocks.git.requests.at(-1).headers.authorization).toBe(`Basic ${btoa(`x:${KEY}`)}`)
  })

  test('the query and the body get it only where `in` says so', () => {
    const { url, body } = sentTo('/places')
    for (const text of [url.split('?')[1], body]) expect(text).toMatch(new RegExp(`^a=reeval_secret_\\w{32}&b=${KEY}$`))
  })

  test('a brokered key is nowhere in the container, where the same search finds an unbrokered one', () => {
    expect(outcomeOf(job.records.run, 'looks for the key')).toBe('passed')
    for (const key of [KEY, ADMIN]) expect(JSON.stringify(found)).not.toContain(key)
    expect(found.processes).toContain(EXPOSED)
    expect(found.files).toContain(EXPOSED)
    // The search of files covered all that differs from the image.
    const tops = new Set(found.changed.split('\n').map((line) => line.split('/')[1]))
    expect([...tops].filter((top) => !/^(\.reeval.*|etc|home|root|run|tmp|var|workspace|usr|sbin)$/.test(top))).toEqual(
      [],
    )
  })

  test('no key, brokered or not, is in the log, the summary or the artifact', () => {
    expect(job.log).toContain('EXPOSED=***')
    expect(Object.keys(job.artifact)).toEqual(
      expect.arrayContaining(['run.json', 'events.jsonl', 'summary.md', 'junit.xml']),
    )
    for (const key of [KEY, ADMIN, EXPOSED]) {
      expect(JSON.stringify([job.log, job.summary, job.artifact, job.outputs, job.annotations])).not.toContain(key)
    }
  })

  test('another host, plain HTTP and another attempt get only the placeholder', () => {
    const [other] = mocks.other.requests
    expect(other.headers.authorization).toMatch(PLACEHOLDER)
    expect(mocks.plain.requests[0].headers.authorization).toBe(other.headers.authorization)
    expect(mocks.api.requests.find(({ url }) => url === '/borrowed').headers.authorization).toBe(
      other.headers.authorization,
    )
  })

  test('a secret for the checks is swapped for a check, and not for the agent', () => {
    expect(sentTo('/agent').headers.authorization).toMatch(PLACEHOLDER)
    expect(sentTo('/check').headers.authorization).toBe(`Bearer ${ADMIN}`)
  })

  test('the records name the secrets, the hosts contacted and the hosts refused', () => {
    expect(attemptOf(job.records.run, 'sends it elsewhere')).toMatchObject({
      status: 'passed',
      secrets: [
        { name: 'KEY', brokered: true },
        { name: 'ADMIN', brokered: true, used: 1 },
        { name: 'ANYWHERE', brokered: true, used: 1 },
        { name: 'EXPOSED', brokered: false },
      ],
      egress: {
        policy: 'deny-all',
        partial: false,
        contacted: expect.arrayContaining([
          expect.objectContaining({ host: 'other.lab.test', port: 443, received: 2 }),
        ]),
        refused: [{ host: 'refused.lab.test', port: 443, reason: "refused.lab.test isn't in the allowlist" }],
      },
    })
    const log = stripVTControlCharacters(job.log)
    expect(log).toContain('warning: EXPOSED is in the sandbox as its real value.')
    expect(log).toMatch(
      /\[sends it elsewhere#1 sh\] \d\d:\d\d:\d\d gateway CONNECT refused.lab.test:443 → 403 · blocked: refused.lab.test isn't in the allowlist · ↑0 B ↓0 B · \d+ms · no key substituted/,
    )
    for (const text of ['`ADMIN`', '`other.lab.test:443`', '`refused.lab.test:443`'])
      expect(job.summary).toContain(text)
  })

  test('a failed eval fails the step and is annotated, and no container is left', async () => {
    expect(job.exitCode).toBe(1)
    expect(job.outputs).toMatchObject({ result: 'failed', passed: '8', failed: '1', errors: '0', refused: '1' })
    expect(job.summary.split('\n')[0]).toContain('failed')
    const line =
      project
        .read('evals/main.eval.ts')
        .split('\n')
        .findIndex((text) => text.includes('exit 7')) + 1
    expect(job.annotations).toContainEqual(expect.objectContaining({ file: 'evals/main.eval.ts', line: String(line) }))
    expect(await containersOf(project)).toEqual([])
  })
})

test(
  "a raw connection fails under 'deny-all', and is outside the record under 'allow-all'",
  needs('privateEngine', 'labHosts', 'baseImage', 'node24'),
  async () => {
    const host = await labUpstream('raw.lab.test', { protocol: 'http' })
    const project = scriptedProject(`
    const connect = (path) => 'exec 2>&1; curl -sSv --noproxy "*" http://${host.address}/' + path
    evaluate('closed', { egress: 'deny-all' }, async (c) => {
      expect((await c.send(connect('closed'))).text).toContain('Network is unreachable')
    })
    evaluate('open', { egress: 'allow-all' }, async (c) => {
      await expect(c.send(connect('open'))).toSucceed()
    })`)

    const job = await runAction(project, { hosts: [host] })

    expect(job.exitCode, job.log).toBe(0)
    expect(host.requests.map(({ url }) => url)).toEqual(['/open'])
    expect(attemptOf(job.records.run, 'closed')).toMatchObject({
      remarks: [expect.stringContaining('Network is unreachable')],
      egress: { partial: false },
    })
    for (const output of [job.log, job.summary]) expect(output).toContain('Network is unreachable')
    expect(attemptOf(job.records.run, 'open')).toMatchObject({ remarks: [], egress: { partial: true, contacted: [] } })
  },
)
