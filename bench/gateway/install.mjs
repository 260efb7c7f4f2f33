// Installs the peers in the lab's home. This needs the internet, so it runs before the lab is entered.
import { existsSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { capture } from '../../scripts/lab/commands.mjs'
import { condaPrefix } from '../../scripts/lab/conda.mjs'
import { installCommands } from '../../scripts/lab/debian.mjs'
import { contentKey, labFolder, withLock } from '../../scripts/lab/home.mjs'
import { PROGRAMS } from '../../scripts/lab/programs.mjs'
import { timed } from '../../scripts/lab/terminal.mjs'

export const VERSIONS = {
  '@anthropic-ai/sandbox-runtime': '0.0.84',
  varlock: '1.20.0',
  mockttp: '4.7.0',
  'http-mitm-proxy': '1.1.0',
}
export const MITMPROXY = '12.2.1'

/** Resolves to the folder with the npm packages, and to mitmproxy's command. */
export async function installPeers() {
  await installCommands({ bwrap: 'bubblewrap', socat: 'socat', rg: 'ripgrep' })
  const folder = labFolder(join('peers', contentKey(VERSIONS)))
  // On an older Node, npm picks older dependencies.
  const env = { PATH: dirname(await PROGRAMS.node24()) + delimiter + process.env.PATH }
  await withLock('peers', async () => {
    if (existsSync(join(folder, '.complete'))) return
    const packages = Object.entries(VERSIONS).map((pair) => pair.join('@'))
    const install = ['npm', 'install', '--prefix', folder, '--ignore-scripts', '--no-audit', ...packages]
    await timed("installing the gateway's peers", () => capture(install, { env }))
    writeFileSync(join(folder, '.complete'), '')
  })
  return { folder, mitmdump: join(await condaPrefix(`mitmproxy=${MITMPROXY}`), 'bin/mitmdump') }
}
