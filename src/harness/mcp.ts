import { quote } from '../sandbox/command/shell.js'
import type { Sandbox } from '../sandbox/sandbox.js'

type Remote = { url: string; headers: Record<string, string> }

/** A server of the environment, with the sandbox's values in place of its secrets. */
export type DeclaredServer = Remote | { command: string; env: Record<string, string> }

/** The servers as agents' configurations give them. */
export type McpServers = Record<string, Remote | { command: string; args: string[] }>

/**
 * Gives each local server a script that starts it. Programs differ in which variables they pass on to a server, and
 * in what they expand in their configuration, so the script carries the proxy, the trust store and all of `env`.
 */
export async function placeServers(
  declared: Record<string, DeclaredServer>,
  sandbox: Sandbox,
  env: Record<string, string>,
): Promise<McpServers> {
  const servers: McpServers = {}
  let exports: string | undefined
  for (const [name, server] of Object.entries(declared)) {
    if ('url' in server) {
      servers[name] = server
      continue
    }
    exports ??= (await sandbox.exec("/bin/sh -c 'export -p'", { party: 'agent', env })).stdout
    const assignments = Object.entries(server.env).map((pair) => pair.join('='))
    const start = ['env', ...assignments, '/bin/sh', '-c', server.command].map(quote).join(' ')
    const script = `${sandbox.home}/.reeval/mcp/${name}.sh`
    await sandbox.writeFile(script, Buffer.from(`${exports}\ncd ${quote(sandbox.workspace)}\nexec ${start}\n`))
    servers[name] = { command: '/bin/sh', args: [script] }
  }
  return servers
}

export function mapServers<Mapped>(
  servers: McpServers,
  map: (server: McpServers[string]) => Mapped,
): Record<string, Mapped> {
  return Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, map(server)]))
}

/** The form that most clients read. */
export function commonConfig(servers: McpServers): { mcpServers: object } {
  return { mcpServers: mapServers(servers, (server) => ({ type: 'url' in server ? 'http' : 'stdio', ...server })) }
}
