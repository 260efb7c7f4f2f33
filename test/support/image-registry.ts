import { execFileSync } from 'node:child_process'
import { createHash, randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { gzipSync } from 'node:zlib'
import { afterThisFile } from './cleanup'
import { dockerCli, removeImagesLabelled } from './containers'
import { listen } from './listen'
import { required } from './needs'

const TYPE = 'application/vnd.docker'
const digestOf = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`

/** A registry on loopback with one image, which has the files of a lab image. Needs 'privateEngine'. */
export async function startImageRegistry(source: string) {
  const container = await dockerCli('create', source, 'true')
  const files = execFileSync('docker', ['--host', required('privateEngine'), 'export', container], {
    maxBuffer: 2 ** 31,
  })
  await dockerCli('rm', container)
  const { Architecture, Config } = JSON.parse(await dockerCli('image', 'inspect', source))[0]
  const blobs = new Map<string, Buffer>()
  const add = (mediaType: string, bytes: Buffer) => {
    blobs.set(digestOf(bytes), bytes)
    return { mediaType, size: bytes.length, digest: digestOf(bytes) }
  }
  const layers = [add(`${TYPE}.image.rootfs.diff.tar.gzip`, gzipSync(files, { level: 1 }))]
  const rootfs = { type: 'layers', diff_ids: [digestOf(files)] }
  const mediaType = `${TYPE}.distribution.manifest.v2+json`
  const label = randomUUID()
  let manifest = ''

  /** Moves the tag to an image with another id. */
  function push() {
    const config = { Env: Config.Env, Labels: { registry: label, push: randomUUID() } }
    const image = JSON.stringify({ architecture: Architecture, os: 'linux', config, rootfs })
    const parts = { config: add(`${TYPE}.container.image.v1+json`, Buffer.from(image)), layers }
    manifest = add(mediaType, Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...parts }))).digest
  }

  /** Removes the image from the engine, with all that was made on it. */
  const forget = () => removeImagesLabelled(`registry=${label}`)

  const server = createServer(async ({ url = '' }, response) => {
    await registry.beforeAnswer()
    const digest = url.endsWith('/latest') ? manifest : url.slice(url.lastIndexOf('/') + 1)
    const body = url === '/v2/' ? Buffer.from('{}') : blobs.get(digest)
    if (!body) return void response.writeHead(404).end()
    const type = url.includes('/manifests/') ? mediaType : 'application/octet-stream'
    response.writeHead(200, { 'content-type': type, 'content-length': body.length, 'docker-content-digest': digest })
    response.end(body)
  })
  const { port } = await listen(server)
  /** Replace `beforeAnswer` to hold a pull back. */
  const registry = {
    image: `127.0.0.1:${port}/lab`,
    push,
    forget,
    beforeAnswer: async (): Promise<unknown> => undefined,
  }
  push()
  afterThisFile(forget)
  return registry
}
