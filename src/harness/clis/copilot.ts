import { randomUUID } from 'node:crypto'
import { UsageError } from '../../failure/failure.js'
import { PROVIDERS, type Provider, type ProviderName } from '../../providers/providers.js'
import { accessThrough, accessTo, apiThrough, CHAT_COMPLETIONS, rootOf, splitModel } from '../apis.js'
import { type Access, type AgentCli, flag } from '../cli.js'
import type { Platform } from '../install/installer.js'
import { commonConfig } from '../mcp.js'
import { readCopilot } from '../readers/copilot.js'
import type { CliSpec } from '../spec.js'

/** GitHub's own service. The token may be good for much more on api.github.com, where it gets only the first two `others`. */
const GITHUB: Access = {
  variable: 'COPILOT_GITHUB_TOKEN',
  hasDefault: true,
  hosts: [
    ...['', 'individual.', 'business.', 'enterprise.'].map((plan) => `api.${plan}githubcopilot.com`),
    'api.github.com',
  ],
  header: 'authorization',
  // It passes over a token that does not look like one of GitHub's.
  prefix: 'github_pat_',
  notional: true,
  turns: ['POST /v1/messages', 'POST /responses', 'POST /chat/completions'],
  // Where it cannot read an organisation's list of MCP servers, it starts none.
  others: [
    'GET /copilot_internal/user',
    'GET /copilot/mcp_registry',
    'GET /models',
    'POST /models/session',
    'POST /models/session/intent',
  ],
}

const OWN_VARIABLE = 'COPILOT_PROVIDER_API_KEY'

/** The providers that it can call by itself, each with the variables that choose it. */
const OWN_KEY = new Map<string, [Provider, Record<string, string>]>([
  ['anthropic', [PROVIDERS.anthropic, { COPILOT_PROVIDER_TYPE: 'anthropic' }]],
  ['openai', [PROVIDERS.openai, { COPILOT_PROVIDER_WIRE_API: 'responses' }]],
])

function npmPackage(platform: Platform, version: string): string {
  return `@github/copilot-linux${platform.libc() === 'musl' ? 'musl' : ''}-${platform.cpu}@${version}`
}

export const copilot: AgentCli = {
  title: 'Copilot CLI',
  program: 'copilot',
  ownFiles: ['~/.copilot'],
  version: '1.0.102',
  skills: { folder: '~/.copilot/skills', needFrontMatter: true },
  plugins: {
    manifests: ['plugin.json', '.plugin/plugin.json', '.github/plugin/plugin.json', '.claude-plugin/plugin.json'],
    folder: (name) => `~/.reeval/plugins/${name}`,
  },
  tools: 'listed',
  leftovers: ['GET /copilot_internal/managed_settings', 'GET /copilot_internal/team_customizations', 'GET /agents/*'],

  access(spec) {
    const { api, provider } = modelOf(spec)
    if (!api) return GITHUB
    if (spec.cloud)
      return accessThrough(spec.cloud, provider as ProviderName, { variable: OWN_VARIABLE, header: api.header })
    const { variable: source, ...access } = accessTo(api, spec.baseUrl)
    return { ...access, source, variable: OWN_VARIABLE, hasDefault: api !== CHAT_COMPLETIONS }
  },

  npmPackage,

  async install(installer, version) {
    await installer.require('bash')
    const folder = await installer.npm(npmPackage(installer, version))
    // It unpacks most of itself as it first starts, which each attempt would otherwise repeat.
    const command = ['env', `COPILOT_PKG_CACHE_HOME=${folder}`, 'COPILOT_AUTO_UPDATE=false', `${folder}/copilot`]
    await installer.runOnce([...command, '--version'], folder)
    return command
  },

  configure(spec, servers, plugins) {
    const { api, provider, id, variables } = modelOf(spec)
    const url = spec.cloud ? apiThrough(spec.cloud, provider as ProviderName).url : spec.baseUrl
    return {
      env: {
        // Unlike the flags, this also trusts the workspace, so that its own skills and settings are loaded.
        COPILOT_ALLOW_ALL: 'true',
        ...(api && { COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_BASE_URL: rootOf(api, url), ...variables }),
      },
      // It tells its session's id only as a turn ends, which one that is cut short never does.
      args: [
        '--session-id',
        randomUUID(),
        ...flag('--model', id),
        ...plugins.flatMap(({ path }) => ['--plugin-dir', path]),
      ],
      files: { '~/.copilot/mcp-config.json': commonConfig(servers) },
    }
  },

  args: ({ args }, configured) => [
    ...['--output-format', 'json', '--allow-all', '--no-ask-user', '--no-auto-update'],
    // GitHub's MCP server would act with the token, and a session is not to be uploaded.
    ...['--disable-builtin-mcps', '--no-remote-export', '--disable-client-telemetry'],
    ...configured,
    ...args,
  ],

  read: readCopilot,
}

/** A model with a provider before it is called there, with that provider's key. Any other is GitHub's to serve. */
function modelOf({ model, baseUrl, cloud }: CliSpec): {
  api?: Provider
  provider?: string
  id?: string
  variables?: Record<string, string>
} {
  const [provider, id] = splitModel(model)
  if (!provider && !baseUrl && !cloud) return { id: model }
  if (!provider) {
    throw new UsageError(
      `has a \`${cloud ? 'cloud' : 'baseUrl'}\`, so its \`model\` needs a provider, as in 'openai/gpt-5'.`,
    )
  }
  if (provider === 'anthropic' && cloud && !apiThrough(cloud, provider).isProvidersOwn) {
    throw new UsageError(
      'reaches Claude only where a cloud has the Messages API: azure(), or bedrock() with `mantle: true`.',
    )
  }
  const [api = baseUrl ? CHAT_COMPLETIONS : undefined, variables] = OWN_KEY.get(provider) ?? []
  if (api) return { api, provider, id, variables }
  throw new UsageError(
    `has the provider '${provider}'. Use anthropic or openai, or give the \`baseUrl\` of its OpenAI-compatible API and an \`apiKey\`.`,
  )
}
