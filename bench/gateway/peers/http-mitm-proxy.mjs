// Tuned: connections are kept alive on both sides, and the certificate has a P-256 key.
import { Agent } from 'node:https'
import { Proxy as MitmProxy } from 'http-mitm-proxy'

const { KEY, TLS_KEY, TLS_CERT } = process.env
const proxy = new MitmProxy()
proxy.onCertificateMissing = (_context, _files, done) => done(null, { keyFileData: TLS_KEY, certFileData: TLS_CERT })
proxy.onRequest(({ proxyToServerRequestOptions: { headers } }, next) => {
  headers.authorization = headers.authorization.replace('placeholder', KEY)
  next()
})
const options = { host: '127.0.0.1', port: 0, keepAlive: true, httpsAgent: new Agent({ keepAlive: true }) }
proxy.listen(options, () => console.log(`ready ${JSON.stringify({ port: proxy.httpPort })}`))
