import { canonicalHost, isAddress } from '../../policy/destination.js'

/** Undefined for what cannot be the name of a host, reverse look-ups included. */
export function canonicalName(asked: string): string | undefined {
  const name = canonicalHost(asked)
  return name && !isAddress(name) && !name.endsWith('.arpa') ? name : undefined
}

/** `patterns` are canonical names, each of which may start with `*.`. */
export function matchesAny(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => (pattern.startsWith('*.') ? name.endsWith(pattern.slice(1)) : name === pattern))
}
