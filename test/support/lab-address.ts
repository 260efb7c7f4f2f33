import { randomInt } from 'node:crypto'
import { createServer } from 'node:net'
import { listen } from './listen'
import { required } from './needs'

/** The ranges that scripts/lab/network.mjs routes to this machine. The guard counts the documentation ones as public. */
const PREFIXES = { public: '203.0.113.', private: '10.99.0.', ipv6: '2001:db8::' }
const HOSTS_IN_RANGE = 254
/** Whoever listens on this port of an address owns the address. The kernel thus arbitrates between parallel runs. */
const CLAIM_PORT = 1

export type AddressRange = keyof typeof PREFIXES

/** An address in the lab's network on which every other port is this test file's to listen on. */
export async function labAddress(range: AddressRange = 'public') {
  required('labHosts')
  const start = randomInt(HOSTS_IN_RANGE)
  for (let step = 0; step < HOSTS_IN_RANGE; step++) {
    const address = `${PREFIXES[range]}${1 + ((start + step) % HOSTS_IN_RANGE)}`
    try {
      await listen(
        createServer((socket) => socket.destroy()),
        { address, port: CLAIM_PORT },
      )
      return address
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error
    }
  }
  throw new Error(`Every ${range} lab address is taken. Share mocks between tests, or split the test file.`)
}
