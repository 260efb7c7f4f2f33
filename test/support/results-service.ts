import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { strFromU8, unzipSync } from 'fflate'
import { type Blob, startBlobStore } from './blob-store'
import { UNPACK_IMAGE } from './containers'
import { listen } from './listen'

/** The fields of all the requests. Twirp's JSON keeps the protobuf names. */
interface Call {
  name: string
  name_filter?: string
  id_filter?: string
  mime_type?: string
  hash?: string
  key: string
  restore_keys?: string[]
  version: string
}

type Entry = { id: number; blob: Blob; finalized?: boolean }
type Artifact = Entry & { name: string; digest?: string }
type CacheEntry = Entry & { key: string; version: string }
type Methods = Record<string, (call: Call) => object>
type CreateBlob = (contentType: string) => Blob

const STATUS = { already_exists: 409, not_found: 404, bad_route: 404, unauthenticated: 401, permission_denied: 403 }

function twirpError(code: keyof typeof STATUS, message: string): never {
  throw Object.assign(new Error(message), { code, status: STATUS[code] })
}

export type ResultsService = Awaited<ReturnType<typeof startResultsService>>

/** GitHub's artifact and cache services for one workflow run, on loopback. Share it between the jobs of that run. */
export async function startResultsService() {
  const createBlob = await startBlobStore()
  const artifacts: Artifact[] = []
  const caches: CacheEntry[] = []
  const methods = { ...artifactMethods(artifacts, createBlob), ...cacheMethods(caches, createBlob) }
  const token = runtimeToken()
  const calls: string[] = []
  const refused = new Set<string>()

  const server = createServer(async (request, response) => {
    const reply = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    try {
      const name = /^\/twirp\/github\.actions\.results\.api\.v1\.\w+\/(\w+)$/.exec(request.url ?? '')?.[1] ?? ''
      const method = methods[name] ?? twirpError('bad_route', `no handler for ${request.url}`)
      if (request.headers.authorization !== `Bearer ${token}`) twirpError('unauthenticated', 'wrong runtime token')
      calls.push(name)
      if (refused.has(name)) twirpError('permission_denied', 'the service refuses this call')
      reply(200, method((await json(request)) as Call))
    } catch (error) {
      const { status = 400, code = 'malformed', message } = error as Error & { status?: number; code?: string }
      reply(status, { code, msg: message })
    }
  })
  const url = `http://127.0.0.1:${(await listen(server)).port}`

  return {
    url,
    env: { ACTIONS_RESULTS_URL: `${url}/`, ACTIONS_RUNTIME_TOKEN: token, ACTIONS_CACHE_SERVICE_V2: 'true' },
    /** The names of the methods called so far. */
    calls,
    /** Add a method's name to make it fail, in a way that the toolkit does not retry. */
    refused,
    /** The uploads as they are stored, for a test that damages one or serves it through another API. */
    stored: { artifacts, caches },
    /** Each uploaded artifact by name, as the text of its files by path. */
    artifacts: () =>
      Object.fromEntries(artifacts.filter(isFinalized).map(({ name, blob }) => [name, unzipToText(blob.bytes)])),
    /** Each cache entry, with all its bytes unpacked as `text`, for asserting that a key is in none. */
    caches: () => caches.filter(isFinalized).map(({ key, blob }) => ({ key, text: contentsOf(blob.bytes) })),
  }
}

function artifactMethods(artifacts: Artifact[], createBlob: CreateBlob): Methods {
  let lastId = 0
  const named = (name: string) => artifacts.find((artifact) => artifact.name === name)
  const existing = (name: string) => named(name) ?? twirpError('not_found', 'artifact not found')
  return {
    CreateArtifact({ name, mime_type = 'application/zip' }) {
      if (named(name)) twirpError('already_exists', 'an artifact with this name already exists on the workflow run')
      const blob = createBlob(mime_type)
      artifacts.push({ id: ++lastId, name, blob })
      return { ok: true, signed_upload_url: blob.url }
    },
    FinalizeArtifact({ name, hash }) {
      const { id } = Object.assign(existing(name), { finalized: true, digest: hash })
      return { ok: true, artifact_id: id }
    },
    ListArtifacts: ({ name_filter, id_filter }) => ({
      artifacts: artifacts
        .filter(isFinalized)
        .filter(({ name, id }) => (name_filter ?? name) === name && Number(id_filter ?? id) === id)
        .map(({ id, name, blob, digest }) => ({ database_id: id, name, size: blob.bytes.length, digest })),
    }),
    GetSignedArtifactURL: ({ name }) => ({ signed_url: existing(name).blob.url }),
    DeleteArtifact({ name }) {
      const artifact = existing(name)
      artifacts.splice(artifacts.indexOf(artifact), 1)
      return { ok: true, artifact_id: artifact.id }
    },
  }
}

function cacheMethods(caches: CacheEntry[], createBlob: CreateBlob): Methods {
  const exact = ({ key, version }: Call) => caches.find((entry) => entry.key === key && entry.version === version)
  return {
    CreateCacheEntry(call) {
      if (exact(call)) twirpError('already_exists', 'cache entry with the same key, version, and scope already exists')
      const blob = createBlob('application/octet-stream')
      caches.push({ id: caches.length + 1, key: call.key, version: call.version, blob })
      return { ok: true, signed_upload_url: blob.url }
    },
    FinalizeCacheEntryUpload(call) {
      const entry = exact(call) ?? twirpError('not_found', 'cache entry not found')
      entry.finalized = true
      return { ok: true, entry_id: entry.id }
    },
    // Each key in turn: an exact match, or else the newest entry that starts with it.
    GetCacheEntryDownloadURL({ key, restore_keys = [], version }) {
      const usable = caches.filter((entry) => entry.finalized && entry.version === version)
      for (const wanted of [key, ...restore_keys]) {
        const hit = usable.find(({ key }) => key === wanted) ?? usable.findLast(({ key }) => key.startsWith(wanted))
        if (hit) return { ok: true, signed_download_url: hit.blob.url, matched_key: hit.key }
      }
      return { ok: false }
    },
  }
}

function isFinalized(entry: Entry) {
  return entry.finalized === true
}

/** The toolkit reads the run's and the job's ids out of this JWT, and checks no signature. */
function runtimeToken() {
  const parts = [{ alg: 'none' }, { scp: `Actions.Results:${randomUUID()}:${randomUUID()}` }, 'unsigned']
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')
}

/** A cache entry is a compressed tar file of the image's tar file. */
function contentsOf(archive: Buffer) {
  const unpacker = archive[0] === 0x1f ? 'gzip' : 'zstd'
  const script = `${unpacker} -dc | tar -xOP | ${UNPACK_IMAGE}`
  return execFileSync('sh', ['-c', script], { input: archive, maxBuffer: 2 ** 29 }).toString('latin1')
}

function unzipToText(zip: Uint8Array) {
  const files = Object.entries(unzipSync(zip)).filter(([path]) => !path.endsWith('/'))
  return Object.fromEntries(files.map(([path, bytes]) => [path.replace(/^\//, ''), strFromU8(bytes)]))
}
