import { createInspector } from '../gateway/inspection/inspector.js'
import type { Account } from '../gateway/inspection/terms.js'
import type { Terms } from '../gateway/terms.js'
import { type Cell, type Plan, serversOf } from '../plan/plan.js'
import type { Policy } from '../policy/policy.js'
import { PROVIDER_HOSTS } from '../providers/endpoints.js'

/** Has an attempt's gate count its models' usage and judge its tools. */
export function inspectorFor(cell: Cell, { prices }: Plan, policy: Policy, account: Account): Terms['inspector'] {
  const { secrets, harness } = cell
  const { mode, firewall } = policy.spec
  // With no key, no budget and no rule there is nothing to read them for, and the sandbox needs no certificate.
  const readsProviders = secrets.length > 0 || account.isLimited || firewall !== undefined || mode === 'allowlist'
  const ofHarness =
    harness?.spec.kind === 'cursor' ? [] : secrets.flatMap((secret) => (secret.harness ? secret.hosts : []))
  const modelHosts = [...(readsProviders ? PROVIDER_HOSTS.keys() : []), ...ofHarness]
  const isListed = (host: string): boolean => policy.spec.automatic.some(({ entry }) => entry.startsWith(host))
  if (!readsProviders) modelHosts.push(...[...PROVIDER_HOSTS.keys()].filter(isListed))
  return (gate) => createInspector(gate, { modelHosts, servers: serversOf(cell), prices, account })
}
