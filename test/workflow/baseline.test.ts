import { beforeAll, describe, expect, test } from 'vitest'
import { needs, routedUpstream, runAction } from '../support'
import type { ResultsService } from '../support/results-service'
import { FORBIDDEN, type RunFacts, startGitHub } from './github'
import { projectWith, pullRequest, workflowRun } from './suite'

describe.concurrent('the baseline', needs('node24'), () => {
  let project: ReturnType<typeof projectWith>
  let nightly: ResultsService
  const onPullRequest = {
    event: pullRequest(),
    inputs: { profile: 'pr', 'baseline-profile': 'nightly', comment: false },
  }
  const baselinesIn = (artifacts: object) => Object.keys(artifacts).filter((name) => name.includes('baseline'))

  beforeAll(async () => {
    const [known, novel] = await Promise.all([routedUpstream('api.known.test'), routedUpstream('api.novel.test')])
    project = projectWith(
      `const { BROKEN, NOVEL } = process.env
      const routes = { ...${JSON.stringify(known.routes)}, ...(NOVEL && ${JSON.stringify(novel.routes)}) }
      evaluate('refunds', { runs: 6, gate: 0 }, async () => { if (BROKEN) throw new Error('no refund') })
      evaluate('calls', { environment: defineEnvironment('shop', { routes }) }, async (c) => {
        await c.exec('curl https://${known.name}' + (NOVEL ? ' https://${novel.name}' : ''))
      })`,
      `profiles: { pr: { failOn: ['regression', 'new-host'] }, nightly: {} }`,
    )
    // A schedule's payload may lack the repository.
    const event = { name: 'schedule', payload: { repository: undefined } }
    const run = await workflowRun(project, { event, env: { GITHUB_RUN_ID: '500' } })
    const { artifacts, log } = await run.job({ profile: 'nightly' })
    expect(baselinesIn(artifacts), log).toHaveLength(1)
    nightly = run.service
  })

  /** GitHub, where each of these runs has uploaded the nightly run's artifacts. */
  async function historyOf(...runs: RunFacts[]) {
    const github = await startGitHub()
    for (const facts of runs) github.addRun(facts, nightly)
    return github
  }

  test('shows a regression and a new host, which only the merge fails on', async () => {
    const github = await historyOf({ id: 500, event: 'schedule' })
    const env = { ...github.env, BROKEN: 'yes', NOVEL: 'yes' }
    const { job } = await workflowRun(project, { ...onPullRequest, env })

    await job({ command: 'plan', shards: 2 })
    // The plan job has fixed the baseline, so nothing else asks for one.
    github.requests.length = 0
    const shards = await Promise.all(['1/2', '2/2'].map((shard) => job({ shard })))
    const merged = await job({ command: 'merge' })

    expect(shards.map(({ exitCode }) => exitCode)).toEqual([0, 0])
    expect(merged.exitCode, merged.log).toBe(1)
    expect(merged.records.run.reasons).toEqual([
      expect.stringMatching(/^failOn 'regression': .*refunds/),
      "failOn 'new-host': never contacted before: api.novel.test.",
    ])
    expect(merged.summary).toMatch(/Changes since `main`.*Hosts never contacted before.*Access is wider.*### Failures/s)
    expect(github.requests).toEqual([])
    expect(baselinesIn(merged.artifacts)).toEqual([])
  })

  test("is the default branch's latest run, and never a fork's, a pull request's or this one", async () => {
    const github = await historyOf(
      { id: 500, event: 'schedule' },
      { id: 400 }, // An older commit, run again later.
      { id: 601, fork: true },
      { id: 602, event: 'pull_request' },
      { id: 603, event: 'workflow_run' },
      { id: 604, event: 'issue_comment' },
      { id: 605, expired: true },
      { id: 1001 },
      ...Array.from({ length: 120 }, (_, at) => ({ id: 700 + at, branch: 'feature' })),
    )
    const inputs = { ...onPullRequest.inputs, filter: 'calls' }

    const job = await runAction(project, { ...onPullRequest, inputs, env: github.env })

    expect(job.exitCode, job.log).toBe(0)
    expect(github.requests.filter((request) => request.endsWith('/zip'))).toEqual([
      expect.stringMatching(/\/artifacts\/500\d{3}\/zip$/),
    ])
    expect(job.log).toContain('Baseline: http://github.localhost/acme/shop/actions/runs/500')
    expect(job.summary).toContain('no new host')
  })

  test('may be absent, which is no error', async () => {
    const github = await historyOf({ id: 601, fork: true })

    const job = await runAction(project, { ...onPullRequest, env: { ...github.env, NOVEL: 'yes' } })

    expect(job.exitCode, job.log).toBe(0)
    expect(job.log).toContain('No baseline: the default branch has no such run yet.')
    expect(job.annotations).toEqual([])
  })

  test('stops a run that depends on it when it cannot be looked up, and no other', async () => {
    const github = await historyOf({ id: 500 })
    github.fault = () => FORBIDDEN
    const { job } = await workflowRun(project, { event: pullRequest(), env: github.env })

    const dependent = await job({ profile: 'pr', comment: false })
    const other = await job({ profile: 'nightly', filter: 'calls', comment: false })

    expect(dependent.exitCode, dependent.log).toBe(3)
    expect(dependent.log).toContain('Give this job `actions: read`')
    expect(dependent.artifacts).toEqual({})
    expect(other.exitCode, other.log).toBe(0)
    expect(other.log).toContain('No baseline: the token lacks `actions: read`.')
  })

  test("is found through a server's passing error", async () => {
    const github = await historyOf({ id: 500 })
    github.fault = () => (github.requests.length === 1 ? { status: 502 } : undefined)

    const job = await runAction(project, { event: pullRequest(), inputs: { profile: 'nightly' }, env: github.env })

    expect(job.summary, job.log).toContain('Against `main`')
  })

  test('is left by no other branch, and by no run that is incomplete or lacked a secret', async () => {
    const spent = projectWith(`evaluate('runs', { runs: 2 }, async () => {})`, 'budget: { attempts: 1 }')
    const keyed = projectWith(`evaluate('runs', async () => {})
      evaluate('pays', { environment: defineEnvironment('pay', { env: { KEY: secret.fromEnv('KEY') } }) }, async () => {})`)

    const onBranch = await runAction(project, { inputs: { filter: 'calls' }, env: { GITHUB_REF: 'refs/tags/main' } })
    const incomplete = await runAction(spent)
    const keyless = await runAction(keyed, { env: { GITHUB_ACTOR: 'dependabot[bot]' } })

    expect([onBranch, incomplete, keyless].map(({ outputs }) => outputs.result)).toEqual([
      'passed',
      'incomplete',
      'passed',
    ])
    expect(baselinesIn({ ...onBranch.artifacts, ...incomplete.artifacts, ...keyless.artifacts })).toEqual([])
  })
})
