import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { listen } from './listen'

export interface Blob {
  url: string
  bytes: Buffer
}

/** As much of Azure Blob Storage as the toolkit uses: Put Blob, Put Block, Put Block List and Get Blob. */
export async function startBlobStore() {
  const blobs = new Map<string, { blob: Blob; contentType: string; blocks: Map<string, Buffer> }>()

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://blob.test')
    const stored = blobs.get(pathname)
    if (!stored) return response.writeHead(404).end()
    const { blob, contentType, blocks } = stored
    if (request.method !== 'PUT') {
      return response
        .writeHead(200, { 'content-type': contentType, 'content-length': blob.bytes.length })
        .end(blob.bytes)
    }

    const body = await buffer(request).catch(() => undefined)
    if (!body) return response.destroy()
    if (searchParams.get('comp') === 'block') {
      blocks.set(searchParams.get('blockid') ?? '', body)
    } else if (searchParams.get('comp') === 'blocklist') {
      const ids = body.toString().match(/(?<=<Latest>)[^<]+/g) ?? []
      blob.bytes = Buffer.concat(ids.flatMap((id) => blocks.get(id) ?? []))
      blocks.clear()
    } else {
      blob.bytes = body
    }
    return response.writeHead(201).end()
  })
  const { port } = await listen(server)

  return function createBlob(contentType: string): Blob {
    // At an IP address, the Azure client expects the account and the container in the path.
    const path = `/account/container/${randomUUID()}`
    const blob = { url: `http://127.0.0.1:${port}${path}?sig=${randomUUID()}`, bytes: Buffer.alloc(0) }
    blobs.set(path, { blob, contentType, blocks: new Map() })
    return blob
  }
}
