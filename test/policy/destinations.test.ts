import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { formatDestination, parseDestination } from '../../src/policy/destination'
import { parseEntry } from '../../src/policy/entry'

describe('a destination has one canonical form', () => {
  test.each([
    ['Example.COM.:443', 'example.com'],
    ['bücher.example:443', 'xn--bcher-kva.example'],
    ['ｅxample。com:443', 'example.com'],
    ['2130706433:443', '127.0.0.1'],
    ['0x7f.1:443', '127.0.0.1'],
    ['0177.0.0.01:443', '127.0.0.1'],
    ['127.0.0.1.:443', '127.0.0.1'],
    ['[::ffff:10.0.0.1]:443', '10.0.0.1'],
    ['[64:ff9b::a00:1]:443', '10.0.0.1'],
    ['[2002:a00:1::5]:443', '10.0.0.1'],
    ['[2001:DB8:0:0::1]:443', '2001:db8::1'],
    ['[::1]:443', '::1'],
  ])('%s is %s', (written, host) => {
    expect(parseDestination(written)).toEqual({ host, port: 443 })
  })

  test.each([
    ...['[example.com]:443', 'a b.com:443', 'a\0.com:443', 'a\t.com:443', 'user@example.com:443', 'a.com/b:443'],
    ...['a.com#b:443', 'a%2ecom:443', 'a..com:443', 'a.com..:443', '.a.com:443', ':443', '*.a.com:443'],
    ...['a.com:0', 'a.com:65536', 'a.com:+443', 'a.com:', 'a.com', '[fe80::1%eth0]:443', '1.2.3.4.5:443'],
    `${'a'.repeat(64)}.com:443`,
  ])('%j is refused', (written) => {
    expect(parseDestination(written)).toBeUndefined()
  })

  test('whatever parses is plain, and parses again to itself', () => {
    const piece = fc.constantFrom(...'. : [ ] :: 0 1 0x 7f ffff 255 a B é 。 １ @ % / \\ - _ \0 \u00ad'.split(' '), ' ')
    const written = fc.oneof(
      fc.array(piece, { maxLength: 9 }).map((pieces) => pieces.join('')),
      fc.domain(),
      fc.ipV6(),
      fc.ipV4Extended(),
      fc.string({ unit: 'binary' }),
    )
    let parsed = 0
    fc.assert(
      fc.property(written, (text) => {
        const destination = parseDestination(text, 443)
        if (!destination) return
        parsed++
        expect(destination.host).toMatch(/^[a-z0-9_.:-]+$/)
        expect(parseDestination(formatDestination(destination))).toEqual(destination)
      }),
      { seed: 1, numRuns: 20_000 },
    )
    expect(parsed).toBeGreaterThan(5000)
  })
})

describe('an entry', () => {
  test.each([
    [' API.Example.com. ', 'api.example.com'],
    ['*.Example.com:8443', '*.example.com:8443'],
    ['10.0.0.0/8:5432', '10.0.0.0/8:5432'],
    ['2001:DB8::/32', '2001:db8::/32'],
    ['[2001:db8::/32]:22', '[2001:db8::/32]:22'],
    ['[2001:db8::]/32:22', '[2001:db8::/32]:22'],
    ['::ffff:10.0.0.0/104', '10.0.0.0/8'],
    ['[::1]:22', '[::1]:22'],
  ])('%j reads as %s', (written, text) => {
    expect(parseEntry(written).text).toBe(text)
    expect(parseEntry(text).text).toBe(text)
  })

  test.each([
    ['https://api.pay.example/v1', "has a URL, 'https://api.pay.example/v1'. Write the host alone: 'api.pay.example'."],
    ['api.pay.example/v1', "Write the host alone: 'api.pay.example'."],
    [
      'https://me:hunter2@a.example:8443/?token=t',
      "has a URL, 'https://a.example:8443/'. Write the host alone: 'a.example:8443'.",
    ],
    ['*', 'is not a host'],
    ['a.*.com', 'is not a host'],
    ['a.com, b.com', 'Write one host in each entry'],
    ['a.com:http', 'port is not a number'],
    ['10.0.0', 'reads as the address 10.0.0.0'],
    ['010.0.0.0/8', 'reads as the address 8.0.0.0'],
    ['10.0.0.0/33', 'is not a CIDR'],
    ['10.1.2.3/8', "Write '10.0.0.0/8', or '10.1.2.3' alone."],
  ])('%j is refused with the fix', (written, message) => {
    expect(() => parseEntry(written)).toThrow(message)
  })
})
