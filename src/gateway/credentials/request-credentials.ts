import { isS3 } from '../../secrets/aws/calls.js'
import { claimOf, SIGNING_HEADERS, withoutSignature } from '../../secrets/aws/claim.js'
import type { AwsKeys } from '../../secrets/credential.js'
import { isMeantFor, type Key, type Keyring } from '../../secrets/keyring.js'
import { CREDENTIAL_HEADERS, credentialHeaders } from '../../secrets/presentation.js'
import type { Party } from '../../secrets/spec.js'
import { field, fieldValue, listOf } from '../http/fields.js'
import type { Field, SandboxRequest, UpstreamRequest } from '../http/message.js'
import type { Address } from '../request/address.js'
import type { Handling } from '../response/delivery.js'
import { type BodyBuffer, readWhole, withBody } from '../session/body-buffer.js'
import type { SessionContext } from '../session/context.js'
import type { EventDraft } from '../session/event-recorder.js'
import { Refusal } from '../session/refusal.js'
import { checkAwsCall, checkTokenCall } from './minting.js'
import { guardAnswer } from './signed-answer.js'
import type { SignedRequest } from './signed-request.js'

export interface RequestContext {
  readonly session: SessionContext
  readonly draft: EventDraft
  newBuffer(): BodyBuffer
  onError(error: unknown): void
}

let signing: Promise<typeof import('./signed-request.js')> | undefined
/** Even of a module that is loaded, `import()` costs more than a signature. */
const loadSigning = (): NonNullable<typeof signing> => (signing ??= import('./signed-request.js'))

/**
 * One request's use of credentials that are renewed or signed with. They are swapped like any key, so that the same
 * rules hold for them. This renews them before the swap, and after it puts them in the form that their issuer takes.
 */
export class RequestCredentials {
  readonly #keys: readonly Key[]
  readonly #context: RequestContext
  readonly #failures = new Map<Key, unknown>()
  #signed: { key: Key; request: SignedRequest; isNamed: boolean; isWhole: boolean } | undefined

  constructor(keys: readonly Key[], context: RequestContext) {
    this.#keys = keys
    this.#context = context
  }

  /** A signature covers the body's hash, which goes first. */
  get needsWholeBody(): boolean {
    return this.#signed?.isWhole ?? this.#keys.some((key) => isAws(key) && key.spec.credential?.signsFor)
  }

  /** Checks a signature that was made with placeholders, before anything changes the request, and takes it out. */
  async accept(call: SandboxRequest, address: Address): Promise<{ call: SandboxRequest; address: Address }> {
    const { path } = address
    const query = new URLSearchParams(address.query)
    const claim = claimOf((name) => fieldValue(call.fields, name), query)
    const key = this.#keys.find((each) => isAws(each) && each.placeholder === claim?.accessKeyId)
    if (!claim || !key) return { call, address }

    const { session, newBuffer } = this.#context
    const { service } = claim.scope
    const isS3Object = isS3(service) && !(call.method === 'POST' && path === '/')
    const namesPayload = claim.expiresInSeconds !== undefined || fieldValue(call.fields, 'x-amz-content-sha256')
    const limit = session.limits.swappedBodyBytes
    const tooLong = (): Refusal =>
      new Refusal(`a signed body is limited to ${limit} bytes, except for S3's objects`, 413)
    const body =
      call.body && !(isS3Object && namesPayload) ? await readWhole(call, newBuffer(), limit, tooLong) : undefined

    const { SignedRequest } = await loadSigning()
    const request = await SignedRequest.check(claim, session.keyring.signingSecretsOf(key), { call, address, body })
    const aws = {
      service,
      path,
      query,
      target: fieldValue(call.fields, 'x-amz-target'),
      body: isS3Object ? undefined : body,
    }
    this.#signed = { key, request, isNamed: checkAwsCall(key, aws, call, address), isWhole: body !== undefined }

    // A field that Connection names is dropped, so AWS would see another call than the one that was checked.
    if (listOf(call.fields, 'connection').some((name) => /^(x-amz|authorization$)/.test(name))) {
      throw new Refusal("the request's Connection header names one of AWS's")
    }
    const isKept = ({ key }: Field): boolean => !SIGNING_HEADERS.includes(key) && !(body && key === 'trailer')
    const fields = [...call.fields.filter(isKept), field('authorization', `Bearer ${key.placeholder}`)]
    return {
      call: body ? withBody(call, body, fields) : { ...call, fields },
      address: { ...address, query: withoutSignature(address.query) },
    }
  }

  /** Call it when nothing is left to wait for, since a client may take longer over its body than a token lasts. */
  async renew(): Promise<void> {
    const renewals = this.#keys.map((key) => key.renewable?.current().catch((error) => this.#failures.set(key, error)))
    await Promise.all([...renewals, this.#keys.some(isAws) && loadSigning()])
  }

  /** Takes the request after the swap. Throws a Refusal, or why a credential that it needs could not be renewed. */
  async finish(
    request: UpstreamRequest,
    swapped: ReadonlySet<Key>,
    { call, address }: { call: SandboxRequest; address: Address },
  ): Promise<UpstreamRequest> {
    const used = this.#keys.filter((key) => swapped.has(key))
    let { fields } = request
    for (const key of used) {
      const failure = this.#failures.get(key)
      if (failure) {
        this.#context.draft.fail(failure, 'credential')
        throw failure
      }
      if (isAws(key)) continue
      checkTokenCall(key, call, address)
      fields = presented(key, fields)
    }
    const key = used.find(isAws)
    if (key) return this.#sign(key, { ...request, fields })
    // The check that it was meant for has ended meanwhile.
    if (this.#signed) throw new Refusal(`${this.#signed.key.spec.name} may not be used now`)
    return { ...request, fields }
  }

  wrapHandling(handling: Handling): Handling {
    if (!this.#signed) return handling
    const { request, isNamed } = this.#signed
    // AWS answers 403 for keys that it no longer takes, as it does for a call that they do not allow.
    const type = fieldValue(handling.head.fields, 'x-amzn-errortype') ?? ''
    if (/^(ExpiredToken|UnrecognizedClient)/.test(type)) this.#context.draft.failure = 'account'
    const { masker } = this.#context.session.settings
    return guardAnswer(handling, { service: request.scope.service, signature: request.signature, isNamed, masker })
  }

  async #sign(key: Key, request: UpstreamRequest): Promise<UpstreamRequest> {
    const { session, newBuffer, onError } = this.#context
    const keys = key.current as AwsKeys
    const scope = key.spec.credential?.signsFor
    const { SignedRequest } = await loadSigning()
    if (scope) this.#signed ??= { key, request: new SignedRequest(scope), isNamed: false, isWhole: true }
    if (this.#signed?.key !== key) throw new Refusal(`${key.spec.name} works only in an AWS signature of version 4`)
    return this.#signed.request.sign(request, {
      keys,
      buffer: newBuffer(),
      limit: session.limits.messageBytes,
      onError,
    })
  }
}

/** The keys with a credential that may go with a request. */
export function renewableKeysFor({ keys }: Keyring, { isSecure, dialPlan }: Address, party: Party): Key[] {
  return keys.filter(
    (key) => key.renewable && isSecure && isMeantFor(key, party) && key.hosts.has(dialPlan.destination),
  )
}

function isAws({ current }: Key): boolean {
  return current?.kind === 'aws-keys'
}

/** Moves a value that is all of one of the usual headers. Anywhere else, as inside Basic, it stays where it is. */
function presented({ spec, value, current }: Key, fields: readonly Field[]): readonly Field[] {
  const holders = fields.filter(
    (each) => CREDENTIAL_HEADERS.includes(each.key) && each.value.replace(/^bearer /i, '') === value,
  )
  const [first] = holders
  if (!first || !current || !spec.credential) return fields
  const added = credentialHeaders(spec.credential.issuer, current.kind, value, first.key).map(([name, text]) =>
    CREDENTIAL_HEADERS.includes(name)
      ? field(name, text)
      : field(name, [...new Set([...listOf(fields, name), text])].join(',')),
  )
  return [...fields.filter((each) => !holders.includes(each) && !added.some(({ key }) => key === each.key)), ...added]
}
