import { parseEntry } from '../policy/entry.js'
import type { Access } from './cli.js'

/** A model provider's API, as agents use it. */
export interface Api {
  readonly variable: string
  readonly header: string
  readonly url: string
  /** What some of its clients add to the URL, and others expect to find in it. */
  readonly version: string
  /** The paths, below the version, that take a POST. See `Access`. */
  readonly turns: readonly string[]
  readonly others: readonly string[]
}

export const ANTHROPIC: Api = {
  variable: 'ANTHROPIC_API_KEY',
  header: 'x-api-key',
  url: 'https://api.anthropic.com',
  version: '/v1',
  turns: ['/messages'],
  others: ['/messages/count_tokens'],
}

export const OPENAI: Api = {
  variable: 'OPENAI_API_KEY',
  header: 'authorization',
  url: 'https://api.openai.com/v1',
  version: '',
  turns: ['/responses'],
  others: ['/responses/compact'],
}

export const GOOGLE: Api = {
  variable: 'GEMINI_API_KEY',
  header: 'x-goog-api-key',
  url: 'https://generativelanguage.googleapis.com',
  version: '/v1beta',
  turns: ['/models/*:streamGenerateContent'],
  others: ['/models/*:generateContent', '/models/*:countTokens'],
}

/** The API's URL without its version, whether or not the user wrote that. */
export function rootOf({ url, version }: Api, baseUrl = url): string {
  const trimmed = baseUrl.replace(/\/+$/, '')
  return version && trimmed.endsWith(version) ? trimmed.slice(0, -version.length) : trimmed
}

export function accessTo(api: Api, baseUrl: string | undefined): Access {
  const { host, pathname } = new URL(rootOf(api, baseUrl))
  const scope = (path: string): string => `POST ${pathname.replace(/\/$/, '')}${api.version}${path}`
  return {
    variable: api.variable,
    hasDefault: true,
    hosts: [parseEntry(host).text],
    header: api.header,
    turns: api.turns.map(scope),
    others: api.others.map(scope),
  }
}
