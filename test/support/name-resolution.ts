import { existsSync, writeFileSync } from 'node:fs'
import { isIP } from 'node:net'
import { join } from 'node:path'
import { temporaryFolder } from './cleanup'
import { labHas, required } from './needs'

export interface NameResolution {
  /** The names that resolve in this run: mocks from `labUpstream`, or any `{ name, address }`. A name may repeat. */
  hosts?: Array<{ name: string; address: string }>
  /** The lab address of a DNS server of the test's, on port 53, for all other names. By default none answers. */
  nameserver?: string
}

const BIND_AND_RUN = 'set -e; for file in "$0"/*; do mount --bind "$file" "/etc/$(basename "$file")"; done; exec "$@"'

/** Gives a command its own /etc/hosts and resolver, so that parallel tests can use the same names. Its pid is kept. */
export function withNameResolution(command: string[], { hosts = [], nameserver }: NameResolution) {
  if (hosts.length > 0 || nameserver) required('labHosts')
  if (!labHas('labHosts')) return command

  const lines = hosts.filter(({ name }) => !isIP(name)).map(({ name, address }) => `${address} ${name}`)
  const files = {
    hosts: ['127.0.0.1 localhost', '::1 localhost', ...lines],
    'host.conf': ['multi on'],
    'resolv.conf': [`nameserver ${nameserver ?? '127.0.0.1'}`, 'options timeout:1 attempts:1'],
    // systemd-resolved answers over a Unix socket, which a network namespace does not cut off.
    'nsswitch.conf': ['passwd: files', 'group: files', 'hosts: files dns'],
  }
  const folder = temporaryFolder('etc')
  for (const [name, content] of Object.entries(files)) {
    if (existsSync(join('/etc', name))) writeFileSync(join(folder, name), `${content.join('\n')}\n`)
  }
  // Not sh: dash drops variables with a hyphen in their names, such as INPUT_GITHUB-TOKEN.
  return ['unshare', '--mount', '--propagation', 'slave', 'bash', '--norc', '-c', BIND_AND_RUN, folder, ...command]
}
