// Handlers that stand in for a git host, an npm registry and a Python index.
import { execFileSync, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { buffer } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { strToU8, zipSync } from 'fflate'
import { pack } from 'tar-stream'
import { createProject } from './project'
import type { Handler } from './upstream'

type Files = Record<string, string>

/** Answers 401 unless the key comes as a bearer token, or as the password in Basic auth. */
export function demanding(key: string, handler: Handler = (_, response) => response.end('ok')): Handler {
  return (request, response, incoming) => {
    const [scheme, credentials = ''] = (request.headers.authorization ?? '').split(' ')
    const given = scheme === 'Basic' ? atob(credentials).replace(/^[^:]*:/, '') : credentials
    if (given === key) return handler(request, response, incoming)
    return response.writeHead(401, { 'www-authenticate': 'Basic realm="lab"' }).end('wrong key')
  }
}

/** Serves one repository at /repo.git, through git's own CGI program. It takes pushes to other branches than main. */
export function gitHost(files: Files) {
  const { dir } = createProject(
    Object.fromEntries(Object.entries(files).map(([path, text]) => [`repo.git/${path}`, text])),
  )
  const env = { PATH: process.env.PATH, GIT_PROJECT_ROOT: dir, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'lab' }
  const git = (...args: string[]) => execFileSync('git', ['-C', `${dir}/repo.git`, ...args], { env, encoding: 'utf8' })
  git('init', '--quiet', '--initial-branch=main')
  git('add', '.')
  git('-c', 'user.name=lab', '-c', 'user.email=lab@lab.test', 'commit', '--quiet', '-m', 'Start')

  const handler: Handler = ({ method, url, headers, bytes }, response) => {
    const [PATH_INFO, QUERY_STRING = ''] = url.split('?')
    const request = {
      REQUEST_METHOD: method,
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    }
    const { stdout } = spawnSync('git', ['http-backend'], {
      env: { ...env, ...request, PATH_INFO, QUERY_STRING },
      input: bytes,
    })
    const end = stdout.indexOf('\r\n\r\n')
    const lines = stdout.toString('latin1', 0, end).split('\r\n')
    const { Status = '200', ...fields } = Object.fromEntries(lines.map((line) => line.split(': ')))
    response.writeHead(Number.parseInt(Status, 10), fields).end(stdout.subarray(end + 4))
  }
  return { handler, git }
}

/** What `npm pack` would make of version 1.0.0. */
export async function npmTarball(name: string, files: Files) {
  const archive = pack()
  const all = { 'package.json': JSON.stringify({ name, version: '1.0.0' }), ...files }
  for (const [path, text] of Object.entries(all)) archive.entry({ name: `package/${path}` }, text)
  archive.finalize()
  return gzipSync(await buffer(archive))
}

export async function npmRegistry(name: string, files: Files): Promise<Handler> {
  const tarball = await npmTarball(name, files)
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`
  return ({ url, headers }, response) => {
    if (url === '/package.tgz') return response.end(tarball)
    if (decodeURIComponent(url) !== `/${name}`) return response.writeHead(404).end('{}')
    const version = { name, version: '1.0.0', dist: { integrity, tarball: `https://${headers.host}/package.tgz` } }
    response.setHeader('content-type', 'application/json')
    return response.end(JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }))
  }
}

/** An index at /simple with one wheel, which holds one module. */
export function pythonIndex(name: string, source: string): Handler {
  const file = `${name}-1.0-py3-none-any.whl`
  const wheel = zipSync({
    [`${name}.py`]: strToU8(source),
    [`${name}-1.0.dist-info/METADATA`]: strToU8(`Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`),
    [`${name}-1.0.dist-info/WHEEL`]: strToU8('Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n'),
    [`${name}-1.0.dist-info/RECORD`]: strToU8(''),
  })
  return ({ url }, response) => {
    if (url === `/${file}`) return response.end(wheel)
    if (url !== `/simple/${name}/`) return response.writeHead(404).end()
    return response.setHeader('content-type', 'text/html').end(`<a href="/${file}">${file}</a>`)
  }
}
