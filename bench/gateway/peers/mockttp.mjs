import { generateCACertificate, getLocal } from 'mockttp'

const proxy = getLocal({ https: await generateCACertificate(), recordTraffic: false })
await proxy.forAnyRequest().thenPassThrough({
  additionalTrustedCAs: [{ certPath: process.env.NODE_EXTRA_CA_CERTS }],
  transformRequest: { updateHeaders: { authorization: `Bearer ${process.env.KEY}` } },
})
await proxy.start()
console.log(`ready ${JSON.stringify({ port: proxy.port })}`)
