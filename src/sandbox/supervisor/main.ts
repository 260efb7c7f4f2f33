// The container's main process. It runs as root, holds no real secret, and lives as long as its line to the host.

import { existsSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { Duplex } from 'node:stream'
import { encodeFrame } from '../channel/frames.js'
import { Peer } from '../channel/peer.js'
import type { Opening, Settings } from '../channel/protocol.js'
import { COPIED_SUPERVISOR, SOCKET } from '../layout.js'
import type { Dial } from './relay.js'
import { openSession } from './session.js'

async function findHost(): Promise<Dial> {
  if (!existsSync(COPIED_SUPERVISOR)) return (onread) => connect({ path: SOCKET, allowHalfOpen: true, onread })
  // It would otherwise become part of a committed image.
  rmSync(COPIED_SUPERVISOR)
  const { dialOver } = await import(/* webpackMode: "eager" */ '../channel/multiplex.js')
  process.stdin.once('end', () => process.exit())
  return dialOver(Duplex.from({ readable: process.stdin, writable: process.stdout }))
}

async function main(): Promise<void> {
  const dial = await findHost()
  const control = dial().once('error', (error) => console.error(`The line to the host failed: ${error.message}`))
  control.write(encodeFrame({ kind: 'control' } satisfies Opening))
  const calls = {
    async configure(settings: Settings): Promise<void> {
      Object.assign(calls, await openSession(settings, dial, host))
    },
  }
  const host: Peer = new Peer(control, calls)
  await host.closed
  // The init ends with us, and the kernel then kills everything else in the container.
  process.exit()
}

void main()
