import { classOf, meantAddress } from './address.js'
import type { Network } from './decision.js'
import { type Destination, formatDestination } from './destination.js'
import { type Entry, firstAddress, parseEntry } from './entry.js'
import { EntrySet } from './entry-set.js'
import type { PolicySpec } from './spec.js'

/** Names that mean the machine itself or its metadata service, whoever resolves them. */
const INWARD_NAME = /(^|\.)localhost$|^metadata(\.google\.internal|\.goog)?$|^instance-data(\.|$)/

/** The address guard. It holds under every policy, and in shadow mode. */
export class Guard {
  /** What the user named exactly, which may therefore be private. */
  readonly #named: EntrySet

  constructor({ allow, automatic, firewall }: PolicySpec) {
    const ruleLists = (firewall?.rules ?? []).flatMap((rule) => {
      if (rule.stage !== 'egress') return []
      return rule.verdict === 'allow' ? rule.scope : rule.except
    })
    const entries = [...allow, ...automatic.map(({ entry }) => entry), ...ruleLists]
    this.#named = EntrySet.of(entries.filter((text) => isExact(parseEntry(text))))
  }

  /** Why the destination is refused, if it is. One bad address among its answers is enough. */
  refusal(
    destination: Destination,
    addresses: readonly string[],
    routed: boolean,
    network: Network,
  ): string | undefined {
    const { host, port } = destination
    if (!addresses.length && !routed && INWARD_NAME.test(host)) return `${host} names the proxy's own machine`
    for (const address of addresses) {
      const subject = address === host ? `${host} is` : `${host} resolves to ${address},`
      const kind = classOf(meantAddress(address))
      if (kind === 'forbidden') return `${subject} a link-local, metadata, unspecified or multicast address`
      if (routed) continue
      if (kind === 'loopback' || network.isOwn(address)) {
        return `${subject} an address of the runner itself; only \`routes\` reach that`
      }
      if (kind === 'private' && !this.#named.has(destination) && !this.#named.has({ host: address, port })) {
        const entry = port === 80 || port === 443 ? host : formatDestination(destination)
        return `${subject} a private address; name '${entry}' in an allow list to reach it`
      }
    }
    return undefined
  }
}

/** A range such as 0.0.0.0/0 is as much a wildcard as `*.` is, so it must itself start in private space. */
function isExact(entry: Entry): boolean {
  return entry.kind === 'range' ? classOf(meantAddress(firstAddress(entry))) === 'private' : entry.kind === 'name'
}
