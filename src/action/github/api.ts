import { getOctokit } from '@actions/github'
import { defaults } from '@actions/github/lib/utils'
import { retry } from '@octokit/plugin-retry'
import { throttling } from '@octokit/plugin-throttling'
import type { Step } from '../step.js'

export type Api = ReturnType<typeof getOctokit>

const REQUEST_TIMEOUT_MS = 30_000
/** An hour's limit may lift only at the hour's end, and a comment is not worth holding a runner for that. */
const LONGEST_WAIT_S = 90
const MOST_WAITS = 2

export function apiFor({ inputs: { token }, log }: Step): Api {
  if (!token) throw new Error('the input `github-token` is empty')
  const onLimit = (seconds: number, _request: unknown, _api: unknown, waits: number): boolean => {
    if (seconds > LONGEST_WAIT_S || waits >= MOST_WAITS) return false
    log.line(`GitHub's rate limit was reached. Trying again in ${seconds} s.`)
    return true
  }
  const send: typeof fetch = defaults.request?.fetch
  const timed: typeof fetch = (url, init) => send(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) })
  const options = {
    request: { fetch: timed },
    // A 429 is the throttle's to wait for, or to give up on.
    retry: { retries: 2, doNotRetry: [400, 401, 403, 404, 410, 422, 429, 451] },
    throttle: { onRateLimit: onLimit, onSecondaryRateLimit: onLimit },
  }
  return getOctokit(token, options, retry, throttling)
}

/** The token may not do this. GitHub answers 404 for what a token cannot see, and 403 for a rate limit too. */
export function isForbidden(thrown: unknown): boolean {
  const { status, message } = Object(thrown) as { status?: number; message?: string }
  return status === 404 || (status === 403 && !/rate limit/i.test(message ?? ''))
}
