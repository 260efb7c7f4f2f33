// Installs and clones from lab mirrors: inside the sandbox, against a container with a network of its own.
import { execFileSync, spawn } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import { say } from '../scripts/lab/terminal.mjs'
import { interleaved, row, support } from './comparing.mjs'

const { IMAGES, createProject, dockerCli, labUpstream, needs, npmTarball, reeval, scriptedProject, testCa } = support

const PACKAGES = 300
const MEGABYTES = 200
const KEY = 'a-key-for-the-benchmark'

/** Prints each job's milliseconds. Both sides run it in a new container, so neither has a cache. */
const SCRIPT = `set -e; cd "$(mktemp -d)"
  timed() { began=$(date +%s%N); "$@" >&2; echo $(( ($(date +%s%N) - began) / 1000000 )); }
  curl -fsS --remote-name-all https://npm.test/package.json https://npm.test/package-lock.json
  timed npm ci --no-audit --no-update-notifier --registry=https://npm.test "--//npm.test/:_authToken=$KEY"
  timed git -c "http.extraHeader=Authorization: Bearer $KEY" clone -q https://git.test/repo.git
  test "$(ls node_modules | wc -l) $(ls repo | wc -l)" = '${PACKAGES} ${MEGABYTES}'`

async function npmMirror() {
  const served = {}
  const packages = { '': { dependencies: {} } }
  for (let at = 0; at < PACKAGES; at++) {
    const name = `package-${at}`
    const files = Array.from({ length: 10 }, (_, file) => [`${file}.js`, `// ${randomBytes(2000).toString('hex')}`])
    const tarball = await npmTarball(name, Object.fromEntries(files))
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`
    served[`/${name}.tgz`] = tarball
    packages[''].dependencies[name] = '1.0.0'
    packages[`node_modules/${name}`] = { version: '1.0.0', resolved: `https://npm.test/${name}.tgz`, integrity }
  }
  served['/package.json'] = JSON.stringify(packages[''])
  served['/package-lock.json'] = JSON.stringify({ lockfileVersion: 3, packages })
  return labUpstream('npm.test', { handler: ({ url }, response) => response.end(served[url]) })
}

/** The pack is made once and stored uncompressed, so that the server takes little of the machine. */
function gitMirror() {
  const files = Array.from({ length: MEGABYTES }, (_, at) => [`${at}.bin`, randomBytes(1_000_000)])
  const { dir } = createProject(Object.fromEntries(files))
  const git = 'git -c core.compression=0 -c user.name=lab -c user.email=lab@lab.test'
  const pack = `git init -q && ${git} add . && ${git} commit -qm Start && ${git} repack -qadb --window=0`
  execFileSync('sh', ['-c', pack], { cwd: dir })
  return labUpstream('git.test', {
    handler({ method, bytes }, response) {
      const isListing = method === 'GET'
      response.setHeader('content-type', `application/x-git-upload-pack-${isListing ? 'advertisement' : 'result'}`)
      if (isListing) response.write('001e# service=git-upload-pack\n0000')
      const server = spawn('git', ['upload-pack', '--stateless-rpc', ...(isListing ? ['--advertise-refs'] : []), dir])
      server.stdin.on('error', () => {}).end(bytes)
      server.stdout.pipe(response)
    },
  })
}

export async function measure() {
  if (needs('privateEngine').skip) {
    say("skipped: only under the lab's own engine can a container reach the mirrors directly.")
    return []
  }
  const hosts = [await npmMirror(), await gitMirror()]
  const names = JSON.stringify(hosts.map(({ name }) => name))
  const sandboxed = (env) => {
    const project = scriptedProject(`
      const environment = defineEnvironment('bench', { env: { KEY: ${env} }, egress: { allow: ${names} } })
      evaluate('fetches', { environment }, async (c) => {
        const ran = await c.exec(${JSON.stringify(SCRIPT)})
        await expect(ran).toSucceed()
        for (const [at, ms] of ran.stdout.trim().split('\\n').entries()) await c.score('job' + at, Number(ms))
      })`)
    return async () => {
      const result = await reeval(project, ['run'], { env: { KEY }, hosts })
      if (result.exitCode !== 0) throw new Error(`A benchmark run failed:\n${result.output}`)
      return Object.values(result.run.attempts[0].scores)
    }
  }
  const direct = async () => {
    const trust = `echo "$CA" | tee -a /etc/ssl/certs/ca-certificates.crt > /ca.pem; export NODE_EXTRA_CA_CERTS=/ca.pem`
    const flags = [...hosts.map(({ name, address }) => `--add-host=${name}:${address}`), `--env=CA=${testCa.pem}`]
    const printed = await dockerCli(
      'run',
      '--rm',
      ...flags,
      '--env=KEY=x',
      IMAGES.base,
      'sh',
      '-c',
      `${trust}\n${SCRIPT}`,
    )
    return printed.split('\n').map(Number)
  }

  // One container times both jobs, and hands its figures to two sides in turn.
  const bothJobs = (run) => {
    let figures
    return [
      async () => {
        figures = await run()
        return figures[0]
      },
      () => figures[1],
    ]
  }
  const sides = [direct, sandboxed("{ literal: 'x' }"), sandboxed(`secret.fromEnv('KEY', { hosts: ${names} })`)]
  const times = await interleaved(7, sides.flatMap(bothJobs))
  const against = { peerName: 'a container with its own network', unit: 'ms', target: '≤ 1.15' }
  return [`\`npm ci\` of ${PACKAGES} packages`, `\`git clone\` of ${MEGABYTES} MB`].flatMap((job, at) => [
    row(`${job}, tunnelled`, [times[2 + at], times[at]], against),
    row(`${job}, with a brokered key`, [times[4 + at], times[at]], against),
  ])
}

if (process.argv[1] === import.meta.filename) console.table(await measure().finally(support.cleanUp))
