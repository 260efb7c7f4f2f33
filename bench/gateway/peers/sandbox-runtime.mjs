import { SandboxManager } from '@anthropic-ai/sandbox-runtime'

await SandboxManager.initialize({
  network: { allowedDomains: [process.env.AUTHORITY], deniedDomains: [], tlsTerminate: {} },
  filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  credentials: {},
})
const key = SandboxManager.getSentinelRegistry().register('KEY', process.env.KEY, ['127.0.0.1'])
const login = `srt:${SandboxManager.getProxyAuthToken()}`
console.log(`ready ${JSON.stringify({ port: SandboxManager.getProxyPort(), key, login })}`)
// Its own servers do not keep the process alive.
setInterval(() => {}, 60_000)
