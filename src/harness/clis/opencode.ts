import { UsageError } from '../../failure/failure.js'
import { PROVIDERS, type Provider, type ProviderName } from '../../providers/providers.js'
import { accessThrough, accessTo, CHAT_COMPLETIONS, rootOf, splitModel } from '../apis.js'
import { type AgentCli, flag } from '../cli.js'
import type { Platform } from '../install/installer.js'
import { mapServers } from '../mcp.js'
import { readOpenCode } from '../readers/opencode.js'
import type { CliSpec } from '../spec.js'
import { throughCloud } from './opencode-clouds.js'

const DEFAULT_MODEL = 'anthropic/claude-sonnet-4-6'
/** The release that OpenCode would fetch for itself, which a restricted policy does not allow. */
const RIPGREP = '15.1.0'
const RIPGREP_SHA256 = {
  x64: '1c9297be4a084eea7ecaedf93eb03d058d6faae29bbc57ecdaf5063921491599',
  arm64: '2b661c6ef508e902f388e9098d9c4c5aca72c87b55922d94abdba830b4dc885e',
}

const BUILT_IN = new Map<string, Provider>(Object.entries(PROVIDERS))

/** The baseline build also runs without AVX2, and an image may be cached on one machine and used on another. */
function npmPackage(platform: Platform, version: string): string {
  const { cpu } = platform
  return `opencode-linux-${cpu}${cpu === 'x64' ? '-baseline' : ''}${platform.libc() === 'musl' ? '-musl' : ''}@${version}`
}

export const opencode: AgentCli = {
  title: 'OpenCode',
  program: 'opencode',
  ownFiles: ['~/{.config,.local/share,.local/state}/opencode', '/tmp/opencode'],
  version: '1.19.5',
  skills: { folder: '~/.config/opencode/skills', needFrontMatter: true },
  tools: 'listed',
  leftovers: [],

  access(spec) {
    const { api, provider } = modelOf(spec)
    if (spec.cloud) return accessThrough(spec.cloud, provider as ProviderName, throughCloud(spec.cloud, provider).key)
    return { ...accessTo(api, spec.baseUrl), hasDefault: api !== CHAT_COMPLETIONS }
  },

  npmPackage,

  async install(installer, version) {
    const { cpu, machine } = installer
    const spec = npmPackage(installer, version)
    if (!(await installer.has('rg'))) {
      const name = `ripgrep-${RIPGREP}-${machine}-unknown-linux-${cpu === 'x64' ? 'musl' : 'gnu'}`
      const url = `https://github.com/BurntSushi/ripgrep/releases/download/${RIPGREP}/${name}.tar.gz`
      const folder = await installer.download(url, [RIPGREP_SHA256[cpu]], 'You can install ripgrep in the image.')
      await installer.expose('rg', [`${folder}/rg`])
    }
    return [`${await installer.npm(spec)}/bin/opencode`]
  },

  configure(spec, servers) {
    const { api, provider, id } = modelOf(spec)
    const through = spec.cloud && throughCloud(spec.cloud, provider)
    const name = through?.name ?? provider
    const config = {
      share: 'disabled',
      enabled_providers: [name],
      provider: {
        [name]: {
          ...(api === CHAT_COMPLETIONS && { npm: '@ai-sdk/openai-compatible' }),
          options: { baseURL: rootOf(api, spec.baseUrl) + api.version, apiKey: `{env:${api.variable}}` },
          ...through?.settings,
          // Its own list of models is as old as its release, and it drops those that the list calls deprecated.
          models: { [id]: { status: 'active' } },
        },
      },
      mcp: mapServers(servers, (server) =>
        'url' in server
          ? { type: 'remote', ...server, oauth: false }
          : { type: 'local', command: [server.command, ...server.args] },
      ),
    }
    return {
      args: ['--model', `${name}/${id}`],
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
        OPENCODE_DISABLE_AUTOUPDATE: '1',
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      },
      // Without these it fetches its plugin kit on every run, and that refusal would look like the agent's own npm.
      files: {
        '~/.config/opencode/node_modules/.package-lock.json': {},
        '~/.config/opencode/package-lock.json': { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } },
      },
    }
  },

  args: ({ args }, configured, session) => [
    // With no title it asks a second model for one.
    ...['run', '--format', 'json', '--auto', '--thinking', '--title', 'reeval', ...configured],
    ...flag('--session', session),
    ...args,
  ],

  read: readOpenCode,
}

function modelOf({ model: written, baseUrl, cloud }: CliSpec): { api: Provider; provider: string; id: string } {
  if (cloud && !written) {
    throw new UsageError(
      "needs a `model` with a `cloud`: the provider, and the name that the model has there, as in 'anthropic/NAME'.",
    )
  }
  const [provider, id] = splitModel(written ?? DEFAULT_MODEL)
  if (!provider || !id) throw new UsageError(`has a model with no provider. Write it like '${DEFAULT_MODEL}'.`)
  const api = BUILT_IN.get(provider) ?? (baseUrl && !cloud ? CHAT_COMPLETIONS : undefined)
  if (api) return { api, provider, id }
  throw new UsageError(
    `has the provider '${provider}'. Use one of ${[...BUILT_IN.keys()].join(', ')}, or give the \`baseUrl\` of its ` +
      'OpenAI-compatible API and an `apiKey`.',
  )
}
