import type { Key, Keyring } from './keyring.js'
import { broker } from './placeholder.js'
import { inScope } from './scope.js'

/** Anything shorter, once learned, would be masked wherever it occurs by chance. */
const SHORTEST_TOKEN = 8
const JWT = /^(eyJ[\w-]*\.[\w-]+\.)[\w-]+$/

/**
 * Whether a request may reach the endpoint that trades this key for tokens. Servers also answer to another letter
 * case, to escapes, and to a trailing slash or `.json`; a reading stricter than theirs would let the tokens out.
 */
export function mayExchange({ exchange }: Key, path: string): boolean {
  if (!exchange) return false
  const loosely = (text: string): string =>
    text.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16))).toLowerCase()
  const pieces = exchange.endpoint.pieces.map(loosely)
  const bare = (text: string): string => text.replace(/(\.\w+)?\/?$/, '')
  const scopes = [pieces, [...pieces.slice(0, -1), bare(pieces.at(-1) ?? '')]].map((each) => ({
    pieces: each,
    text: '',
  }))
  return [loosely(path), bare(loosely(path))].some((each) => inScope(scopes, '', each))
}

/**
 * Brokers the tokens in an endpoint's answer, and returns that answer with their placeholders. Throws on an answer
 * that it cannot read, since the tokens may be anywhere in it.
 */
export function brokerTokens(answer: string, key: Key, keyring: Keyring, onToken: (value: string) => void): string {
  // A field counts at any depth, so 'data.token' and 'token' are the same.
  const names = new Set(key.exchange?.fields.map((field) => field.split('.').at(-1)))
  const standIn = (token: unknown): unknown => {
    if (Array.isArray(token)) return token.map(standIn)
    if (token === null || token === '') return token
    if (typeof token !== 'string' || token.length < SHORTEST_TOKEN) {
      throw new Error(
        `a field that ${key.spec.name}'s exchange names is not a string of ${SHORTEST_TOKEN} or more characters`,
      )
    }
    const known = keyring.keys.find(({ value, spec }) => value === token && spec.name === key.spec.name)
    if (known) return known.placeholder
    onToken(token)
    // Clients read the expiry from a JWT's claims. Without its signature it opens nothing.
    const prefix = JWT.exec(token)?.[1]
    const headers = key.spec.headers && [...key.spec.headers, 'authorization']
    return keyring.add(broker({ ...key.spec, prefix, headers }, token), true).placeholder
  }
  return JSON.stringify(parse(answer), (name, value: unknown) => (names.has(name) ? standIn(value) : value))
}

function parse(answer: string): unknown {
  try {
    return JSON.parse(answer.replace(/^\uFEFF/, ''))
  } catch {
    // The parser's own message quotes the text.
    throw new Error("the exchange's answer is not JSON, so its tokens cannot be brokered")
  }
}
