import { isObject, jsonIn, objectOf } from '../../../providers/json.js'
import type { Grader, Turn } from '../../context.js'
import { inconclusive } from '../../inconclusive.js'

const DEPENDENCY_KEYS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies', 'overrides']
const RUNNER = '/tmp/runner'
/** npm's codes for a server that gave no answer, or none about the package. */
const UNAVAILABLE = /^(E5\d\d|E408|E429|ECONN\w+|E\w*TIME(D)?OUT|EAI_AGAIN|ENOTFOUND|EPIPE|FETCH_ERROR)$/

/** What decides an install, as the text of a package.json. */
export function dependenciesOf(manifest: Record<string, unknown>): string {
  const sorted = (table: unknown): unknown =>
    table && Object.fromEntries(Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1)))
  return JSON.stringify(Object.fromEntries(DEPENDENCY_KEYS.map((key) => [key, sorted(manifest[key])])))
}

/** Installs the packages that the agent asked for. Gives the folder that still has the fixture's own Vitest. */
export async function installChanges(g: Grader, dependencies: string, { edited }: Turn): Promise<string> {
  const manifest = jsonIn((await g.exec('cat package.json')).stdout)
  // npm could install nothing from a broken one. The tests say whether that matters.
  if (!isObject(manifest) || dependenciesOf(manifest) === dependencies) return 'node_modules'
  // A package's scripts, or those of a git dependency, could rewrite the runner.
  const { exitCode, stdout } = await g.exec(
    `mkdir ${RUNNER} && cp -a node_modules ${RUNNER} && npm install --json --ignore-scripts --git=false --no-audit --no-fund`,
  )
  // With settings of its own, the agent could make any registry fail.
  if (exitCode !== 0 && !edited?.includes('.npmrc')) await refuseOutage(g, objectOf(objectOf(jsonIn(stdout)).error))
  return `${RUNNER}/node_modules`
}

/** A package that does not exist, or a dead URL, is the agent's mistake. A registry that is down is not. */
async function refuseOutage(g: Grader, { code, summary }: Record<string, unknown>): Promise<void> {
  if (!UNAVAILABLE.test(String(code))) return
  const settings = objectOf(jsonIn((await g.exec('npm config list --json')).stdout))
  const registries = Object.entries(settings).flatMap(([key, url]) => (/(^|:)registry$/.test(key) ? url : []))
  const failed = originIn(summary)
  if (failed && registries.some((url) => originIn(url) === failed))
    throw inconclusive(
      `The packages that the agent added could not be installed, since the registry failed: ${summary}`,
    )
}

function originIn(text: unknown): string | undefined {
  const [url = ''] = /https?:\/\/\S+/.exec(String(text)) ?? []
  return URL.canParse(url) ? new URL(url).origin : undefined
}
