import { beforeAll, describe, expect, test } from 'vitest'
import { type Handler, IMAGES, needs, routedUpstream } from '../support'
import { demanding, gitHost, npmRegistry, pythonIndex } from '../support/mirrors'
import { MODEL_HOSTS, mockModels } from '../support/models'
import { brokering, KEY, type Played, play } from './driving'
import { aptRepository, grpcEcho, liveUpstream } from './servers'

const API = 'https://api.lab.test/'
const GIT = 'git -c user.name=a -c user.email=a@lab.test -C repo'
const PAGE = `<script>
  fetch('/', { headers: { authorization: 'Bearer ' + location.hash.slice(1) } })
    .then((response) => response.text()).then((text) => { document.documentElement.textContent = text })
</script>`

/** For each scene and client: the command, as anyone would write it outside a sandbox, and what it must print. */
const CLIENTS: Record<string, Record<string, [command: string, prints: string]>> = {
  tools: {
    curl: [`curl -sS -w ' %{http_version}' -H "authorization: Bearer $KEY" ${API}`, 'ok 2'],
    'curl with HTTP/1.1 and a password': [`curl -sS --http1.1 -u "me:$KEY" ${API}`, 'ok'],
    wget: [`wget -qO- --user=me --password="$KEY" ${API}`, 'ok'],
    'git clone': ['git clone -q "https://me:$KEY@git.lab.test/repo.git" && cat repo/hello.txt', 'from git'],
    // Past 1 MiB, git sends its pack in chunks.
    'git push': [
      `head -c 3000000 /dev/urandom > repo/big && ${GIT} add big && ${GIT} commit -qm Pushed && ${GIT} push -q origin HEAD:pushed`,
      '',
    ],
    npm: [
      `npm install --silent --no-audit --registry=https://npm.lab.test "--//npm.lab.test/:_authToken=$KEY" @acme/lib && node -p "require('@acme/lib')"`,
      'from npm',
    ],
    pip: [
      'pip install -q --target . --index-url "https://me:$KEY@pypi.lab.test/simple" labmod && python3 -m labmod',
      'from pip',
    ],
    apt: ['cat /labpkg.txt', 'from apt'],
    'Node 20 fetch': [`node20 fetch.mjs ${API}`, 'ok'],
    'Node 24 fetch': [`node fetch.mjs ${API}`, 'ok'],
    requests: [`python3 get.py requests ${API}`, 'ok'],
    httpx: [`python3 get.py httpx ${API}`, 'ok'],
    aiohttp: [`python3 get.py aiohttp ${API}`, 'ok'],
    "Python's strict X.509 check": [`python3 get.py strict ${API}`, 'ok'],
    "OpenSSL's strict X.509 check": [
      'openssl s_client -brief -x509_strict -verify_return_error -verify_hostname api.lab.test api.lab.test:443 </dev/null 2>&1 | grep Verification',
      'Verification: OK',
    ],
  },
  runtimes: {
    "Java's HttpClient": [`java -XX:TieredStopAtLevel=1 Get.java ${API}`, 'ok'],
    "OpenAI's SDK": ['OPENAI_API_KEY=$KEY node sdk.mjs openai', 'Hello.'],
    "Anthropic's SDK": ['ANTHROPIC_API_KEY=$KEY node sdk.mjs anthropic', 'Hello.'],
    "Google's GenAI SDK": ['GEMINI_API_KEY=$KEY node sdk.mjs google', 'Hello.'],
    gRPC: ['node live.mjs grpc grpc.lab.test', 'heard one\nheard two\n0 trailer'],
    WebSocket: ['node live.mjs websocket live.lab.test', 'heard one\nheard two\ntrue'],
    'server-sent events': ['node live.mjs events live.lab.test', 'data: one\ndata: two'],
  },
  browser: {
    Chromium: [
      `chromium --headless --no-sandbox --disable-gpu --virtual-time-budget=5000 --dump-dom "${API}page#$KEY" 2>/dev/null`,
      '<html>ok</html>',
    ],
  },
}

const APT = `echo "deb [trusted=yes] https://me:$KEY@apt.lab.test/ lab/" > /tmp/lab.list
  only='-o Dir::Etc::SourceList=/tmp/lab.list -o Dir::Etc::SourceParts=-'
  apt-get $only update && apt-get $only install --yes labpkg`

describe('a brokered key works with no set-up', needs('engine', 'clientsImage'), () => {
  const repository = gitHost({ 'hello.txt': 'from git' })
  const models = mockModels(undefined, { keys: [KEY], encoding: 'gzip' })
  let played: Played

  beforeAll(async () => {
    const guarded = (name: string, handler: Handler) => routedUpstream(name, { handler: demanding(KEY, handler) })
    const api: Handler = (request, response, incoming) =>
      request.url === '/page'
        ? response.writeHead(200, { 'content-type': 'text/html' }).end(PAGE)
        : demanding(KEY)(request, response, incoming)
    const { environment, secrets } = brokering(
      await routedUpstream('api.lab.test', { protocol: 'h2', handler: api }),
      await guarded('git.lab.test', repository.handler),
      await guarded('npm.lab.test', await npmRegistry('@acme/lib', { 'index.js': "module.exports = 'from npm'" })),
      await guarded('pypi.lab.test', pythonIndex('labmod', "print('from pip')")),
      await guarded('apt.lab.test', await aptRepository('labpkg', 'from apt')),
      await grpcEcho('grpc.lab.test'),
      await liveUpstream('live.lab.test'),
      ...(await Promise.all(Object.values(MODEL_HOSTS).map((name) => routedUpstream(name, models)))),
    )
    const scenes = Object.entries(CLIENTS).map(([scene, clients]) => [
      scene,
      {
        image: IMAGES.clients,
        environment: { ...environment, setup: clients.apt ? [{ run: APT, user: 'root' }] : [] },
        secrets,
        steps: Object.fromEntries(Object.entries(clients).map(([client, [command]]) => [client, command])),
      },
    ])
    played = await play(Object.fromEntries(scenes))
  }, 400_000)

  for (const [scene, clients] of Object.entries(CLIENTS)) {
    test.each(Object.entries(clients))('%s', (client, [, stdout]) => {
      expect(played.printedBy(scene, client)).toEqual({ exitCode: 0, stdout, stderr: '' })
    })
  }

  test('the push arrived, and the SDKs streamed', () => {
    expect(repository.git('log', '-1', '--format=%s', 'pushed').trim()).toBe('Pushed')
    expect(models.asked).toMatchObject(Array(3).fill({ stream: true, key: KEY }))
  })

  test('no client provokes a remark or a failure, and no record has the key', () => {
    for (const scene of Object.keys(CLIENTS)) {
      expect(played.attempt(scene)).toMatchObject({ remarks: [], egress: { failed: [] } })
    }
    expect(JSON.stringify(played.result.files)).not.toContain(KEY)
  })
})
