import { closeSync, constants, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from 'node:fs'

/** Opening a FIFO would otherwise wait for its other end, for ever. */
const CAUTIOUS = constants.O_NONBLOCK | constants.O_NOFOLLOW | constants.O_NOCTTY

/** The kind is read from the open file, so that nothing can be swapped in after the check. */
function withRegularFile<T>(path: string, flags: number, mode: number, use: (fd: number, size: number) => T): T {
  const descriptor = openSync(path, flags | CAUTIOUS, mode)
  try {
    const stats = fstatSync(descriptor)
    if (!stats.isFile()) throw new Error('it is not a regular file')
    return use(descriptor, stats.size)
  } finally {
    closeSync(descriptor)
  }
}

export function withReadableFile<T>(path: string, use: (descriptor: number, size: number) => T): T {
  return withRegularFile(path, constants.O_RDONLY, 0, use)
}

export function readRegularFile(path: string, maxBytes: number): Buffer {
  return withReadableFile(path, (descriptor, size) => {
    if (size > maxBytes) throw new Error(`it has ${size} bytes, and the limit is ${maxBytes}`)
    const data = Buffer.allocUnsafe(size)
    return data.subarray(0, readSync(descriptor, data, 0, size, 0))
  })
}

export function writeRegularFile(path: string, data: Uint8Array | string, { append = false, mode = 0o644 } = {}): void {
  const flags = constants.O_WRONLY | constants.O_CREAT | (append ? constants.O_APPEND : 0)
  withRegularFile(path, flags, mode, (descriptor, size) => {
    // ext4 writes a truncated file to the disk as it is closed.
    if (!append && size > 0) ftruncateSync(descriptor)
    writeFileSync(descriptor, data)
  })
}

/** For what may well be missing or out of reach. */
export function orUndefined<T>(attempt: () => T): T | undefined {
  try {
    return attempt()
  } catch {
    return undefined
  }
}
