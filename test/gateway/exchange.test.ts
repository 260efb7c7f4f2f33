import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { Masker } from '../../src/secrets/masker'
import { openRig, REAL } from './rig'

const part = (json) => Buffer.from(JSON.stringify(json)).toString('base64url')
const SIGNATURE = 'c2lnbmVkLWJ5LXRoZS1zZXJ2ZXI_Zm9yLXJlYWw'
const JWT = `${part({ alg: 'HS256' })}.${part({ sub: 'me', exp: 2000000000 })}.${SIGNATURE}`
const REFRESH = 'refresh-5c1f0e7a9b3d4e62'
const exchange = { endpoint: '/oauth/token', fields: ['access_token', 'refresh_token'] }

/** An OAuth server, whose token endpoint gives what `answer` writes, and whose other paths echo the credentials. */
async function oauth(answer, { limits, ...spec } = {}) {
  const masker = new Masker([])
  const rig = await openRig({
    secrets: { CLIENT: { hosts: ['auth.test'], exchange, ...spec } },
    sessionOptions: { masker },
    limits,
  })
  const api = await rig.upstream('auth.test', {
    handler({ url, headers }, response) {
      if (url === '/me') return response.end(headers.authorization)
      response.setHeader('content-type', 'application/json')
      answer(response)
    },
  })
  const authorization = `Basic ${Buffer.from(`id:${rig.placeholders.CLIENT}`).toString('base64')}`
  const form = { 'content-type': 'application/x-www-form-urlencoded' }
  const ask = (path = '/oauth/token', body = 'grant_type=client_credentials', headers = { authorization }) =>
    rig.request(api.url + path, { headers: { ...form, ...headers }, body })
  return { rig, api, ask, masker }
}

const tokens = JSON.stringify({ access_token: JWT, refresh_token: REFRESH, expires_in: 3600 })

test('client credentials yield stand-ins, which keep their claims and are brokered in turn', async () => {
  const { rig, api, ask, masker } = await oauth((response) =>
    response.setHeader('content-encoding', 'gzip').end(gzipSync(tokens)),
  )

  const { text } = await ask()
  const got = JSON.parse(text)

  expect(api.requests[0].headers.authorization).toBe(`Basic ${Buffer.from(`id:${REAL}`).toString('base64')}`)
  expect(text).not.toMatch(new RegExp(`${SIGNATURE}|${REFRESH}`))
  expect(got).toMatchObject({ refresh_token: expect.stringMatching(/^reeval_secret_\w{32}$/), expires_in: 3600 })
  expect(JSON.parse(Buffer.from(got.access_token.split('.')[1], 'base64url'))).toEqual({ sub: 'me', exp: 2000000000 })
  expect(masker.text(`${JWT} ${REFRESH}`)).toBe('*** ***')

  const authorization = `Bearer ${got.access_token}`
  expect(await rig.request(`${api.url}/me`, { headers: { authorization } })).toMatchObject({ text: authorization })
  expect(api.requests[1].headers.authorization).toBe(`Bearer ${JWT}`)

  const again = await ask('/oauth/token', `grant_type=refresh_token&refresh_token=${got.refresh_token}`, {})
  expect(api.requests[2].body).toBe(`grant_type=refresh_token&refresh_token=${REFRESH}`)
  expect(JSON.parse(again.text)).toEqual(got)
})

test('the client secret may go in the form', async () => {
  const { rig, api, ask } = await oauth((response) => response.end(tokens), { in: ['headers', 'body'] })
  const { text } = await ask('/oauth/token', `client_secret=${rig.placeholders.CLIENT}`, {})
  expect(api.requests[0].body).toBe(`client_secret=${REAL}`)
  expect(text).toMatch(/"refresh_token":"reeval_secret_/)
})

test('no other spelling of the endpoint lets the tokens out', async () => {
  const { rig, api, ask } = await oauth((response) =>
    response.end(JSON.stringify({ access_token: `${REFRESH}${count++}` })),
  )
  let count = 1000
  const paths = [
    '/OAuth/Token',
    '/oauth/token/',
    '/oauth/%74oken',
    '/oauth/token.json',
    '/oauth/token?x',
    '//oauth/token',
  ]
  for (const path of [
    ...paths,
    '/a/../oauth/token',
    '/oauth/token;x',
    '/oauth/./token',
    '/oauth%2ftoken',
    '/oauth/token%20',
    '/oauth/token%0a',
  ]) {
    expect((await ask(path)).text, path).not.toContain(REFRESH)
  }
  expect(api.requests.length).toBeGreaterThanOrEqual(5)
  await rig.session.close()
  expect(JSON.stringify(rig.events)).not.toContain(REFRESH)
})

test('tokens are brokered at any depth, in lists, and also where the head repeats them', async () => {
  const { ask } = await oauth((response) =>
    response
      .setHeader('set-cookie', `session=${REFRESH}`)
      .end(JSON.stringify({ data: [{ access_token: [REFRESH] }], link: `https://auth.test/?t=${REFRESH}` })),
  )
  const answer = await ask()
  expect(answer.status).toBe(200)
  expect(JSON.stringify([answer.rawHeaders, answer.text])).not.toContain(REFRESH)
})

test('numbers in the answer keep every digit', async () => {
  const { ask } = await oauth((response) =>
    response.end(`{"user_id": 12345678901234567890, "access_token": "${REFRESH}"}`),
  )
  expect((await ask()).text).toMatch(/^\{"user_id": 12345678901234567890, "access_token": "reeval_secret_\w{32}"\}$/)
})

test.each([
  ['a form', `access_token=${REFRESH}`, 'is not JSON'],
  ['a token that is an object', JSON.stringify({ access_token: { value: REFRESH } }), 'is not a string'],
])('an answer with %s does not pass', async (_, body, cause) => {
  const { ask } = await oauth((response) => response.end(body))
  const answer = await ask()
  expect(answer).toMatchObject({ status: 502, text: expect.stringContaining(cause) })
  expect(answer.text).not.toContain(REFRESH)
})

test("the endpoint's errors pass, scrubbed", async () => {
  const { rig, ask } = await oauth((response) => response.writeHead(401).end(`no such client: ${REAL}`))
  expect(await ask()).toMatchObject({ status: 401, text: `no such client: ${rig.placeholders.CLIENT}` })
})

test('a harness whose key has `only` can use its tokens there', async () => {
  const spec = { only: ['POST /oauth/token', 'GET /me'], headers: ['authorization'] }
  const { rig, api, ask } = await oauth((response) => response.end(tokens), spec)
  const headers = { authorization: `Bearer ${JSON.parse((await ask()).text).access_token}` }
  expect(await rig.request(`${api.url}/me`, { headers })).toMatchObject({ status: 200 })
  expect(await rig.request(`${api.url}/admin`, { headers })).toMatchObject({ status: 403 })
})

test('an attempt can obtain only so many tokens', async () => {
  let count = 0
  const answer = (response) => response.end(JSON.stringify({ access_token: `${REFRESH}-${count++}` }))
  const { ask } = await oauth(answer, { limits: { exchangedTokens: 2 } })
  expect([await ask(), await ask(), await ask()]).toMatchObject([
    { status: 200 },
    { status: 200 },
    { status: 502, text: expect.stringContaining('may obtain 2 tokens') },
  ])
})
