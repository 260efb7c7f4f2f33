import { capture } from './commands.mjs'
import { isRoot } from './home.mjs'

/** The one address on an interface. The product sees it as the runner's own. */
export const RUNNER_ADDRESS = '198.51.100.1'

// A local route lets a mock bind any address of a range while none of them is on an interface, where the product's
// guard would refuse it as the runner's own. getaddrinfo's AI_ADDRCONFIG wants one real address of each family.
const SET_UP = `
set -e
PATH="$PATH:/usr/sbin:/sbin"
ip link set lo up
ip address add ${RUNNER_ADDRESS}/32 dev lo
ip route add local 203.0.113.0/24 dev lo
ip route add local 10.99.0.0/24 dev lo
if ip -6 address add 2001:db8:ffff::1/128 dev lo 2>/dev/null; then
  ip -6 route add local 2001:db8::/64 dev lo
  echo 1 > /proc/sys/net/ipv6/ip_nonlocal_bind
fi
exec "$@"`

/** Put before a command, this runs it in a new network namespace that has the lab's addresses and no route out. */
export const IN_NEW_NETWORK = [
  'unshare',
  ...(isRoot ? [] : ['--user', '--map-root-user']),
  ...['--net', '--mount', '--propagation', 'slave'],
  ...['sh', '-c', SET_UP, 'lab-network'],
]

/** Throws the reason where this user cannot have that namespace, or a hosts file of their own inside it. */
export async function checkNewNetwork(dockerHost) {
  if (process.platform !== 'linux') throw new Error('Lab hosts need Linux network namespaces.')
  if (dockerHost && !dockerHost.startsWith('unix://')) {
    throw new Error(`The engine at ${dockerHost} cannot be reached from a namespace with no route out.`)
  }
  await capture([...IN_NEW_NETWORK, 'mount', '--bind', '/etc/hosts', '/etc/hosts'])
}
