import { type Cell, secretsIn } from './plan.js'

/** Where a harness's default API key is unset and a subscription's token is set, the token takes its place. */
export function withKeyAtHand(cell: Cell, isSet: (source: string) => boolean): Cell {
  const { harness } = cell
  const token = harness?.subscription
  const key = harness && secretsIn(harness.env).find((secret) => secret.harness)
  if (!token || !key || isSet(key.source) || !isSet(token.source)) return cell
  const { [key.name]: _unset, ...env } = harness.env
  return {
    ...cell,
    harness: { ...harness, env: { ...env, [token.name]: token } },
    secrets: cell.secrets.map((secret) => (secret === key ? token : secret)),
  }
}
