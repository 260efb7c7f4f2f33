// serve.mjs ADDRESS PORT starts a server, and returns once it listens.
import { fork } from 'node:child_process'
import { createServer } from 'node:http'

const [address, port] = process.argv.slice(2)
if (process.send) {
  createServer((_, response) => response.end('mine')).listen(port, address, () => process.send('up'))
} else {
  fork(import.meta.filename, [address, port], { detached: true })
    .on('message', () => process.exit())
    .on('exit', () => process.exit(1))
}
