import { parseDestination } from '../../src/policy/destination'
import { Policy } from '../../src/policy/policy'

export const OWN_ADDRESS = '198.51.100.7'

/** Decides with a stub resolver, so nothing is sent. `answers: null` is a company proxy that resolves names itself. */
export async function decide(spec, target, answers = ['203.0.113.9']) {
  const lookedUp = []
  const policy = new Policy({ mode: 'proxy', allow: [], shadow: false, automatic: [], routes: [], ...spec })
  const decision = await policy.decide(parseDestination(target, 443), {
    resolve: async (name) => {
      lookedUp.push(name)
      return answers ?? undefined
    },
    isOwn: (address) => address === OWN_ADDRESS,
  })
  return { ...decision, lookedUp }
}

export const allowing = (...allow) => ({ mode: 'allowlist', allow })

export const rule = (verdict, scope, except = []) => ({
  stage: 'egress',
  label: `${verdict} ${scope}`,
  verdict,
  scope,
  except,
})

export const walled = (rules, more = {}) => ({
  firewall: { name: 'wall', shadow: false, defaultVerdict: 'allow', rules, ...more },
})
