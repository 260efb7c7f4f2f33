import { describe, expect, test } from 'vitest'
import { needs, runAction } from '../support'
import { BOT, FORBIDDEN, startGitHub } from './github'
import { projectWith, pullRequest } from './suite'

const EVALS = `
  if (process.env.MISTAKE) throw new Error('a mistake in the file')
  evaluate('refunds', async () => { if (process.env.BROKEN) throw new Error('@octocat ' + process.env.BROKEN) })`

async function onPullRequest(evals = EVALS) {
  const github = await startGitHub()
  const project = projectWith(evals)
  const job = (env = {}, inputs = {}) =>
    runAction(project, {
      event: pullRequest(),
      inputs: { baseline: 'none', ...inputs },
      env: { ...github.env, ...env },
    })
  return { github, job }
}

describe.concurrent('the comment', needs('node24'), () => {
  test("is one, found among pages of others' comments, even where one carries its marker", async () => {
    const { github, job } = await onPullRequest()
    const first = await job()
    const [{ body }] = github.comments.splice(0)
    expect(body).toContain(first.summary)
    github.addComment('stranger', body)
    github.addComment('other-app[bot]', body)
    github.addComment(BOT, `Another workflow quotes it:\n${body}`)
    for (let count = 0; count < 220; count++) github.addComment('reviewer', 'Looks good.')
    const others = structuredClone(github.comments)
    github.addComment(BOT, body)

    const second = await job({ GITHUB_RUN_ID: '1002', BROKEN: 'the-real-pay-key' }, { secrets: 'K=the-real-pay-key' })

    expect(second.outputs.result, second.log).toBe('failed')
    expect(github.comments.slice(0, -1)).toEqual(others)
    expect(github.comments.at(-1)?.body).toContain(second.summary)
    expect(JSON.stringify(github.comments)).not.toContain('the-real-pay-key')
  })

  test('follows the latest run, also when that has no result, and each label has its own', async () => {
    const { github, job } = await onPullRequest()

    await job()
    await job({ GITHUB_RUN_ID: '1003', MISTAKE: 'yes' })
    const late = await job({ GITHUB_RUN_ID: '1002' })
    await job({}, { label: 'arm64' })

    expect(late.log).toContain('is about a later run')
    expect(github.comments.map(({ body }) => body)).toEqual([
      expect.stringMatching(/The evals have no result.*a mistake in the file/s),
      expect.stringMatching(/`arm64`\s+## ✅/),
    ])
  })

  test("waits out a rate limit, and is not doubled by a server's error after it was made", async () => {
    const { github, job } = await onPullRequest()
    const limited = { message: 'You have exceeded a secondary rate limit.' }
    github.fault = (request, proceed) => {
      if (github.requests.length === 1) return { status: 403, body: limited, headers: { 'retry-after': '1' } }
      return /^POST .*comments/.test(request) ? { ...proceed(), status: 502 } : undefined
    }

    const { exitCode, log, annotations } = await job()

    expect(exitCode, log).toBe(0)
    expect(log).toContain("GitHub's rate limit was reached. Trying again in 1 s.")
    expect(github.comments).toHaveLength(1)
    expect(annotations).toEqual([])
  })

  test("gives up on a limit that lifts only in an hour, and the job's result stands", async () => {
    const { github, job } = await onPullRequest()
    const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.round(Date.now() / 1000) + 3600) }
    github.fault = () => ({ status: 403, body: { message: 'API rate limit exceeded' }, headers })

    const { exitCode, log, annotations } = await job()

    expect(exitCode, log).toBe(0)
    expect(github.requests).toHaveLength(1)
    expect(annotations).toMatchObject([{ level: 'warning', message: expect.stringContaining('rate limit exceeded') }])
  })

  test('gives way to the summary under a read-only token, or when it is turned off', async () => {
    const { github, job } = await onPullRequest()
    const off = await job({}, { comment: false })
    expect(github.requests).toEqual([])
    github.fault = (request) => (request.startsWith('GET') ? undefined : FORBIDDEN)

    const readOnly = await job()

    for (const { exitCode, log, summary, annotations } of [off, readOnly]) {
      expect(exitCode, log).toBe(0)
      expect(summary).toContain('## ✅')
      expect(annotations).toEqual([])
    }
    expect(readOnly.log).toContain('the token lacks `pull-requests: write`')
    expect(github.comments).toEqual([])
  })

  test('is cut to what GitHub takes, where the summary is longer', async () => {
    const { github, job } = await onPullRequest(`
      for (let at = 0; at < 25; at++) evaluate('case ' + at, async () => { throw new Error(('x'.repeat(290) + '\\n').repeat(15)) })`)

    const { summary, annotations, log } = await job()

    expect(summary.length, log).toBeGreaterThan(65_536)
    expect(github.comments).toMatchObject([{ body: expect.stringContaining('Left out here') }])
    expect(annotations.length).toBeLessThanOrEqual(10)
  })
})
