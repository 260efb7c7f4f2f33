import { type Step, suiteOf, warn } from '../step.js'
import { type Api, apiFor, isForbidden } from './api.js'

interface Comment {
  readonly id: number
  readonly body?: string
  readonly user: { login: string } | null
}

/** Keeps the suite's one comment on a pull request up to date. It never rejects: the summary has the same text. */
export async function keepComment(step: Step, pullRequest: number, text: string, mayCreate: boolean): Promise<void> {
  const { trigger, inputs, log } = step
  const issue = { ...trigger.repository, issue_number: pullRequest }
  const marker = `<!-- reeval ${suiteOf(inputs)} `
  const body = `${marker}${trigger.runId} -->\n${text}`

  async function write(api: Api, triesLeft: number): Promise<void> {
    const earlier = await findOwn(api, issue, marker)
    if (earlier) {
      // Runs can end out of order, and their ids rise.
      const isNewer = Number.parseInt(earlier.body?.slice(marker.length) ?? '', 10) > trigger.runId
      if (isNewer) log.line("The pull request's comment is about a later run, and stays as it is.")
      else await api.rest.issues.updateComment({ ...trigger.repository, comment_id: earlier.id, body })
    } else if (mayCreate) {
      // A server's error may come after the comment was made, so look again before sending it again.
      await api.rest.issues.createComment({ ...issue, body, request: { retries: 0 } }).catch((thrown) => {
        if (thrown.status >= 500 && triesLeft > 0) return write(api, triesLeft - 1)
        throw thrown
      })
    }
  }

  try {
    await write(apiFor(step), 1)
  } catch (thrown) {
    if (!isForbidden(thrown)) warn(step, "The pull request's comment was not written", thrown)
    else log.line('No comment on the pull request: the token lacks `pull-requests: write`. See the job summary.')
  }
}

/** Anyone can write the marker, and a token that may comment may also edit what others wrote. */
async function findOwn(
  api: Api,
  issue: { owner: string; repo: string; issue_number: number },
  marker: string,
): Promise<Comment | undefined> {
  let self: string | undefined
  for await (const { data } of api.paginate.iterator(api.rest.issues.listComments, { ...issue, per_page: 100 })) {
    for (const comment of data.filter(({ body }) => body?.startsWith(marker))) {
      // REST's /user refuses an app's token, which the workflow's own is.
      self ??= (await api.graphql<{ viewer: { login: string } }>('{ viewer { login } }')).viewer.login
      if (comment.user?.login === self) return comment
    }
  }
  return undefined
}
