import ipaddr from 'ipaddr.js'

type Address = ipaddr.IPv4 | ipaddr.IPv6

export type AddressClass = 'forbidden' | 'loopback' | 'private' | 'public'

/** IPv6 ranges that carry an IPv4 address, and the byte at which it starts. */
const CARRIERS = (
  [
    ['::ffff:0:0/96', 12], // mapped, RFC 4291
    ['::ffff:0:0:0/96', 12], // translated, RFC 2765
    ['::/96', 12], // compatible, RFC 4291
    ['64:ff9b::/96', 12], // NAT64, RFC 6052
    ['64:ff9b:1::/48', 12], // local NAT64, RFC 8215
    ['2002::/16', 2], // 6to4, RFC 3056
  ] as const
).map(([range, offset]) => ({ range: ipaddr.IPv6.parseCIDR(range), offset }))

const ranges = (...cidrs: string[]): [Address, number][] => cidrs.map((cidr) => ipaddr.parseCIDR(cidr))

/** The first match wins, so metadata services inside private ranges come first. */
const CLASSES: Record<Exclude<AddressClass, 'public'>, [Address, number][]> = {
  forbidden: ranges(
    ...['0.0.0.0/8', '::/128', '224.0.0.0/4', '255.255.255.255/32', 'ff00::/8'], // unspecified, multicast
    ...['169.254.0.0/16', 'fe80::/10'], // link-local, where most clouds keep their metadata
    ...['168.63.129.16/32', '100.100.100.200/32', '192.0.0.192/32'], // Azure, Alibaba, Oracle
    ...['fd00:ec2::/32', 'fd20:ce::254/128', 'fd00:c1::a9fe:a9fe/128'], // AWS, Google and Oracle over IPv6
  ),
  loopback: ranges('127.0.0.0/8', '::1/128'),
  private: ranges('10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7'),
}

/** The address that `text` means: an IPv4 address inside an IPv6 one is that IPv4 address. */
export function meantAddress(text: string): Address {
  const address = ipaddr.parse(text.replace(/%.*/, ''))
  if (!(address instanceof ipaddr.IPv6) || ['unspecified', 'loopback'].includes(address.range())) return address
  const carrier = CARRIERS.find(({ range }) => address.match(range))
  return carrier ? new ipaddr.IPv4(address.toByteArray().slice(carrier.offset, carrier.offset + 4)) : address
}

export function classOf(address: Address): AddressClass {
  return ipaddr.subnetMatch(address, CLASSES, 'public') as AddressClass
}

/** An address as a string of bits after its family, so that a CIDR is a prefix of each address in it. */
export function bitsOf(address: Address): string {
  const bits = address.toByteArray().map((byte) => byte.toString(2).padStart(8, '0'))
  return (address.kind() === 'ipv4' ? '4' : '6') + bits.join('')
}
