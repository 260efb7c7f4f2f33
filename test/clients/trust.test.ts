import { rootCertificates } from 'node:tls'
import { beforeAll, describe, expect, test } from 'vitest'
import { IMAGES, needs, routedUpstream } from '../support'
import { demanding } from '../support/mirrors'
import { brokering, KEY, type Played, play } from './driving'

const URL = 'https://pay.lab.test'
const BUNDLE = 'site-packages/pay/data/ca.crt'
/** Each trusts only the SDK's file, and each gives up on a certificate in a way of its own. */
const CLIENTS = {
  python: `python3 -c "import os, requests; print(requests.get('${URL}', auth=('me', os.environ['KEY']), verify='${BUNDLE}').text)"`,
  curl: `curl -sS --cacert ${BUNDLE} --capath /nonexistent -u "me:$KEY" ${URL}`,
  node: `node20 -e "require('https').get('${URL}', { ca: fs.readFileSync('${BUNDLE}'), auth: 'me:' + process.env.KEY }, (it) => it.pipe(process.stdout))"`,
}

describe('an SDK with a CA bundle of its own', needs('engine', 'clientsImage'), () => {
  let played: Played

  beforeAll(async () => {
    const { environment, secrets } = brokering(await routedUpstream('pay.lab.test', { handler: demanding(KEY) }))
    // The agent installs it, so the file is not there when the sandbox starts.
    const install = `mkdir -p site-packages/pay/data; printf %s '${rootCertificates[0]}' > ${BUNDLE}`
    const scene = (trust: string[], steps: Record<string, string>) => ({
      image: IMAGES.clients,
      environment: { ...environment, trust },
      secrets,
      steps: { install, ...steps },
    })
    const link = 'ln -s /etc/passwd site-packages/pay/data/link.crt'
    played = await play({
      trusting: scene(['**/pay/data/*.crt', '~/typo/*.pem'], { link, ...CLIENTS, passwd: 'cat /etc/passwd' }),
      sameTurn: scene([BUNDLE], { install: `${install}; ${CLIENTS.python}` }),
      ...Object.fromEntries(Object.entries(CLIENTS).map(([name, call]) => [name, scene([], { call })])),
    })
  }, 300_000)

  test.each(Object.keys(CLIENTS))('works through `trust`: %s', (client) => {
    expect(played.outputOf('trusting', client)).toBe('ok')
  })

  test('works in the very turn that installs it', () => {
    expect(played.outputOf('sameTurn', 'install')).toBe('ok')
  })

  test.each(Object.keys(CLIENTS))('fails without it, and a remark names the host and the remedy: %s', (client) => {
    expect(played.printedBy(client, 'call').stderr).toMatch(/certificate/i)
    expect(played.attempt(client).remarks).toEqual([expect.stringMatching(/rejected .* pay\.lab\.test.*`trust`/)])
  })

  test('a glob that matched nothing is remarked on, and a link does not lead it to another file', () => {
    expect(played.attempt('trusting').remarks).toEqual([expect.stringContaining("'~/typo/*.pem'")])
    expect(played.outputOf('trusting', 'passwd')).not.toContain('CERTIFICATE')
  })

  test("the gateway's certificate stays out of the diff", () => {
    const diff = played.result.readRecord(`attempts/${played.attempt('trusting').id}/diff.patch`)
    expect(diff.match(/BEGIN CERTIFICATE/g)).toHaveLength(1)
  })
})
