import type { CloudSpec } from '../../providers/clouds.js'
import { PROVIDERS } from '../../providers/providers.js'
import { accessThrough, accessTo, apiThrough, rootOf } from '../apis.js'
import { type AgentCli, flag } from '../cli.js'
import type { Platform } from '../install/installer.js'
import { commonConfig } from '../mcp.js'
import { readGemini } from '../readers/gemini.js'
import { GEMINI_PRELOAD } from './gemini-preload.js'

const VERTEX_KEY = { variable: 'GOOGLE_API_KEY', header: 'x-goog-api-key' }

function npmPackage(_platform: Platform, version: string): string {
  return `@google/gemini-cli@${version}`
}

export const gemini: AgentCli = {
  title: 'Gemini CLI',
  program: 'gemini',
  ownFiles: ['~/.gemini', '/tmp/gemini-*'],
  version: '0.72.0',
  skills: { folder: '~/.gemini/skills', needFrontMatter: true },
  plugins: { manifests: ['gemini-extension.json'], folder: (name) => `~/.gemini/extensions/${name}` },
  tools: 'listed',
  leftovers: [],

  access: ({ baseUrl, cloud }) =>
    cloud ? accessThrough(cloud, 'google', VERTEX_KEY) : accessTo(PROVIDERS.google, baseUrl),

  npmPackage,

  async install(installer, version) {
    await installer.require('bash')
    const node = await installer.node(20)
    const folder = await installer.npm(npmPackage(installer, version))
    const preload = await installer.write('preload.cjs', GEMINI_PRELOAD)
    // It would start itself anew through process.execPath, which for a private Node is only the loader.
    return ['env', 'GEMINI_CLI_NO_RELAUNCH=1', ...node, '--require', preload, `${folder}/bundle/gemini.js`]
  },

  configure: ({ baseUrl, cloud }, servers) => ({
    env: {
      // Unlike --skip-trust, this comes in time for it to read the workspace's own settings.
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
      ...(cloud ? variablesFor(cloud) : baseUrl && { GOOGLE_GEMINI_BASE_URL: rootOf(PROVIDERS.google, baseUrl) }),
    },
    files: {
      '~/.gemini/settings.json': {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: cloud ? 'vertex-ai' : 'gemini-api-key' } },
        ...commonConfig(servers),
      },
    },
  }),

  args: ({ model, args }, _configured, session) => [
    ...['--output-format', 'stream-json', '--approval-mode=yolo', '--skip-trust'],
    ...flag('--model', model),
    ...flag('--resume', session),
    ...args,
  ],

  read: readGemini,
}

/** With a key in place of a login it leaves the project out of the path, so that goes in with the API's version. */
function variablesFor(cloud: CloudSpec): Record<string, string> {
  const { origin, pathname } = new URL(apiThrough(cloud, 'google').url)
  return {
    GOOGLE_VERTEX_BASE_URL: origin,
    GOOGLE_GENAI_API_VERSION: pathname.slice(1).replace(/\/publishers\/google$/, ''),
  }
}
