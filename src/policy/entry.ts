import ipaddr from 'ipaddr.js'
import { UsageError } from '../failure/failure.js'
import { bitsOf, meantAddress } from './address.js'
import { canonicalHost, formatDestination, isAddress, splitPort } from './destination.js'

/** One item of an allowlist, a rule's list or a secret's hosts. */
export interface Entry {
  readonly kind: 'name' | 'wildcard' | 'range'
  /** The name; the suffix after `*.`; or the leading bits that all addresses in the range share. */
  readonly key: string
  readonly port?: number
  /** The canonical spelling. */
  readonly text: string
}

/** Throws a UsageError whose message continues the sentence "egress.allow …". */
export function parseEntry(written: string): Entry {
  const text = written.trim()
  refuseUrl(text)
  const parts = splitPort(text)
  if (!parts) throw new UsageError(`has '${text}', whose port is not a number from 1 to 65535.`)
  const { host, port } = parts
  if (host.includes('/')) return parseRange(host.replace(/[[\]]/g, ''), port)

  const wildcard = host.startsWith('*.')
  const name = canonicalHost(wildcard ? host.slice(2) : host)
  if (!name || (wildcard && isAddress(name))) {
    const forms = "'api.example.com', '*.example.com', an address or a CIDR, each with an optional ':port'"
    throw new UsageError(`has '${text}', which is not a host. Write one host in each entry: ${forms}.`)
  }
  if (wildcard) return { kind: 'wildcard', key: name, port, text: formatDestination({ host: `*.${name}`, port }) }
  const canonical = formatDestination({ host: name, port })
  if (!isAddress(name)) return { kind: 'name', key: name, port, text: canonical }
  refuseOddAddress(host.replace(/\.$/, ''), name)
  return { kind: 'range', key: bitsOf(meantAddress(name)), port, text: canonical }
}

/** Of a range. */
export function firstAddress({ text, port }: Entry): string {
  return (port === undefined ? text : text.replace(/:\d+$/, '')).replace(/[[\]]|\/\d+/g, '')
}

function refuseUrl(text: string): void {
  const hasScheme = /^[a-z][a-z0-9+.-]*:\/\//i.test(text)
  if (!hasScheme && !/^[^/]*[g-z][^/]*\//i.test(text)) return
  const url = hasScheme ? text : `https://${text}`
  const fix = URL.canParse(url) ? `: '${new URL(url).host}'` : ''
  // A pasted URL may hold a password or a token.
  const shown = text.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/s, '')
  throw new UsageError(`has a URL, '${shown}'. Write the host alone${fix}.`)
}

/** '10.0.0' is more likely a typo than a way to write 10.0.0.0. */
function refuseOddAddress(written: string, meant: string): void {
  if (written.includes(':') || written === meant) return
  throw new UsageError(`has '${written}', which reads as the address ${meant}. Write all four decimal parts.`)
}

function parseRange(text: string, port: number | undefined): Entry {
  const [written = '', digits = ''] = text.split('/')
  if (!ipaddr.isValidCIDR(text)) {
    throw new UsageError(`has '${text}', which is not a CIDR. Write it like '203.0.113.0/24' or '2001:db8::/32'.`)
  }
  let address = ipaddr.parse(written)
  refuseOddAddress(written, address.toString())
  let length = Number(digits)
  if (address.kind() === 'ipv6' && length >= 96 && meantAddress(written).kind() === 'ipv4') {
    address = meantAddress(written)
    length -= 96
  }
  const family = address.kind() === 'ipv4' ? ipaddr.IPv4 : ipaddr.IPv6
  const network = `${family.networkAddressFromCIDR(`${address}/${length}`)}/${length}`
  // '10.1.2.3/8' may be a slip for '/28'. Guessing could widen an allow.
  if (network !== `${address}/${length}`) {
    throw new UsageError(`has '${text}', with bits set past its prefix. Write '${network}', or '${address}' alone.`)
  }
  return {
    kind: 'range',
    key: bitsOf(address).slice(0, length + 1),
    port,
    text: formatDestination({ host: network, port }),
  }
}
