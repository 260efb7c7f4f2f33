import type { Transform } from 'node:stream'
import zlib from 'node:zlib'

interface Coding {
  stream(): Transform
  whole(bytes: Buffer, options: { maxOutputLength: number }): Buffer
}

/** Larger pieces than zlib's 16 KiB mean fewer trips to its thread. */
const OPTIONS = { chunkSize: 64 * 1024 }
const unzip: Coding = { stream: () => zlib.createUnzip(OPTIONS), whole: zlib.unzipSync }

const CODINGS = new Map<string, Coding>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', { stream: () => zlib.createBrotliDecompress(OPTIONS), whole: zlib.brotliDecompressSync }],
])

// Node has zstd from 22.15 on.
const { createZstdDecompress, zstdDecompressSync } = zlib as {
  createZstdDecompress?: (options: typeof OPTIONS) => Transform
  zstdDecompressSync?: Coding['whole']
}
if (createZstdDecompress && zstdDecompressSync) {
  CODINGS.set('zstd', { stream: () => createZstdDecompress(OPTIONS), whole: zstdDecompressSync })
}

export function canDecode(name: string): boolean {
  return CODINGS.has(name)
}

export function codingOf(name: string): Coding {
  const coding = CODINGS.get(name)
  if (!coding) throw new Error(`the response is encoded as '${name}', in which the gateway cannot look for keys`)
  return coding
}
