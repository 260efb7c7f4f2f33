import type { Destination } from '../policy/destination.js'
import type { Entry } from './ledger.js'
import type { Call, Head } from './message.js'
import type { Hold } from './quota.js'
import type { Address } from './request/address.js'
import type { Treatment } from './response/treatment.js'

/** Reads and may change one gate's requests to models and MCP servers. It sees a request before any key is put in. */
export interface Inspector {
  /** Whether it reads any host, so that the sandbox needs our certificate. */
  readonly decrypts: boolean
  /** Every request to this destination must come to `inspect`, so it is never tunnelled. */
  reads(destination: Destination): boolean
  /** Called for every request once it is judged. Undefined for one of no interest. May reject with a Refusal. */
  inspect(call: Call, address: Address, entry: Entry, hold: Hold): Promise<Inspection> | undefined
}

export interface Inspection {
  /** Goes on in place of the client's call. */
  readonly call: Call
  /** The reply, with its length. Nothing is then sent upstream. */
  readonly answer?: { readonly head: Head; readonly body: Buffer }
  treat?(treatment: Treatment): Treatment
  /** Called once as the request ends, for any cause, and before its event. */
  close?(): void
}
