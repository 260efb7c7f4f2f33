import type { Duplex } from 'node:stream'
import type { Keyring } from '../secrets/keyring.js'
import type { Party } from '../secrets/spec.js'
import type { Authority } from './authority.js'
import type { Inspector } from './inspector.js'
import type { Judge, Passage } from './judge.js'
import type { Entry, Ledger } from './ledger.js'
import type { Limits } from './limits.js'
import type { Quota } from './quota.js'
import type { Terms } from './terms.js'
import type { Connector } from './upstream/connector.js'
import type { Transports } from './upstream/transports.js'

/** What the parts of one gate share. */
export interface GateContext {
  readonly terms: Terms
  readonly limits: Limits
  readonly keyring: Keyring
  readonly ledger: Ledger
  readonly judge: Judge
  readonly connector: Connector
  readonly transports: Transports
  readonly requests: Quota
  readonly heldBytes: Quota
  readonly distrusted: Set<string>
  /** Set as the gate opens. */
  inspector?: Inspector
  authority(): Promise<Authority>
  isChecking(): boolean
}

/** A stream from the sandbox that carries HTTP. */
export interface Connection {
  readonly socket: Duplex
  readonly party: Party
  /** Set inside a tunnel, where every request must be for the tunnel's destination. */
  readonly tunnel?: {
    readonly passage: Passage
    readonly isSecure: boolean
    /** Becomes an event only if no request follows. */
    readonly entry: Entry
  }
  /** The last origin that was judged here, so that a kept-alive connection is judged once. */
  last?: { readonly origin: string; readonly passage: Passage }
}
