import { beforeAll, describe, expect, test } from 'vitest'
import { needs, program } from '../support'
import { CUT_OUTCOMES, CUT_URLS, curlEach, dyingUpstreams, outcomesIn } from './aborts'
import { type Played, play } from './driving'

const steps = {
  'curl over HTTP/2': curlEach(''),
  'curl over HTTP/1.1': curlEach('--http1.1'),
  'curl without the proxy': curlEach("--http1.1 --noproxy '*'"),
  Python: `python3 get.py strict ${CUT_URLS.join(' ')}`,
  Node: `node -e "(async () => { for (const url of process.argv.slice(1))
    console.log(await fetch(url).then((it) => it.ok ? it.text() : 'aborted').catch(() => 'aborted')) })()" ${CUT_URLS.join(' ')}`,
}

describe(
  'an upstream that dies mid-body is an abort, and one that ends is not',
  needs('engine', 'baseImage', 'node24'),
  () => {
    let played: Played
    beforeAll(async () => {
      // Node 20 takes a reset for an end if it comes in the same instant as the last bytes.
      played = await play({ dying: { ...(await dyingUpstreams()), steps } }, { node: program('node24') })
    }, 300_000)

    test.each(Object.keys(steps))('%s', (client) => {
      const outcomes = Object.entries(outcomesIn(played.outputOf('dying', client)))
      // Python and Node can miss a reset under TLS by themselves, and a tunnel cannot mend that.
      const judged = ([url]: [string, string]) => client.startsWith('curl') || !url.includes('tunnelled')
      expect(outcomes.filter(judged)).toEqual(Object.entries(CUT_OUTCOMES).filter(judged))
    })
  },
)
