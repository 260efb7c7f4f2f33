import { PROVIDERS } from '../../providers/providers.js'
import { accessThrough, accessTo, apiThrough, rootOf } from '../apis.js'
import { type AgentCli, flag } from '../cli.js'
import type { Platform } from '../install/installer.js'
import { AGENT_FOLDER } from '../install/place.js'
import { mapServers } from '../mcp.js'
import { readCodex } from '../readers/codex.js'
import type { CliSpec } from '../spec.js'
import { KEEP_JOBS } from './codex-shell.js'

const KEEP_JOBS_FILE = 'keep-jobs.sh'

const CLOUD_KEYS = {
  bedrock: { variable: 'AWS_BEARER_TOKEN_BEDROCK', header: 'authorization' },
  azure: { variable: 'AZURE_OPENAI_API_KEY', header: 'authorization' },
}

/** It is linked statically, so it needs no C library. */
function npmPackage({ cpu }: Platform, version: string): string {
  return `@openai/codex@${version}-linux-${cpu}`
}

export const codex: AgentCli = {
  title: 'Codex',
  program: 'codex',
  ownFiles: ['~/.codex'],
  version: '0.177.4',
  skills: { folder: '~/.agents/skills', needFrontMatter: true },
  // Where it would have put a plugin that it had installed from a marketplace named 'reeval'.
  plugins: {
    manifests: ['.codex-plugin/plugin.json', '.claude-plugin/plugin.json'],
    folder: (name) => `~/.codex/plugins/cache/reeval/${name}/local`,
  },
  tools: 'scripted',
  leftovers: ['GET /*models'],

  access: ({ baseUrl, cloud }) =>
    cloud
      ? accessThrough(cloud, 'openai', cloud.kind === 'bedrock' ? CLOUD_KEYS.bedrock : CLOUD_KEYS.azure)
      : accessTo(PROVIDERS.openai, baseUrl),

  npmPackage,

  async install(installer, version) {
    // A headless agent has no use for its voice.
    const folder = await installer.npm(npmPackage(installer, version), /\/codex-resources\/voice\//)
    await installer.write(KEEP_JOBS_FILE, KEEP_JOBS)
    const program = `${folder}/vendor/${installer.machine}-unknown-linux-musl/bin/codex`
    return ['/bin/sh', '-c', 'REEVAL_BASH_ENV=$BASH_ENV exec "$0" "$@"', program]
  },

  configure(spec, servers, plugins, workspace) {
    const settings = {
      ...providerSettings(spec),
      'analytics.enabled': false,
      'features.plugins': plugins.length > 0,
      ...(plugins.length > 0 && {
        plugins: Object.fromEntries(plugins.map(({ name }) => [`${name}@reeval`, { enabled: true }])),
      }),
      check_for_update_on_startup: false,
      // A login shell would replace the image's PATH with that of /etc/profile.
      allow_login_shell: false,
      'shell_environment_policy.set.BASH_ENV': `${AGENT_FOLDER}/${KEEP_JOBS_FILE}`,
      // It reads .codex/config.toml only in a project that it trusts.
      projects: { [workspace]: { trust_level: 'trusted' } },
    }
    const ofServers = mapServers(servers, (server) =>
      'url' in server ? { url: server.url, http_headers: server.headers } : server,
    )
    const pairs = [
      ...Object.entries(settings),
      ...Object.entries(ofServers).map(([name, server]) => [`mcp_servers.${name}`, server]),
    ]
    return {
      args: pairs.flatMap(([key, value]) => ['--config', `${key}=${toml(value)}`]),
      // With plugins on, it would fetch OpenAI's catalogue of them. It has no switch for that, but stops at a folder in its lock's place.
      files: plugins.length > 0 ? { '~/.codex/.tmp/plugins.sync.lock/off.json': {} } : undefined,
    }
  },

  args: ({ model, args }, configured, session) => [
    ...['exec', '--json', '--skip-git-repo-check', '--dangerously-bypass-approvals-and-sandbox'],
    ...configured,
    ...flag('--model', model),
    ...args,
    ...flag('resume', session),
    '-',
  ],

  read: readCodex,
}

function providerSettings({ baseUrl, cloud }: CliSpec): object {
  // Its own provider knows the names that the models have on Bedrock.
  if (cloud?.kind === 'bedrock') {
    return { model_provider: 'amazon-bedrock', 'model_providers.amazon-bedrock.aws.region': cloud.region }
  }
  return {
    // The built-in provider first tries a WebSocket, whose frames the gateway could not meter.
    model_provider: 'reeval',
    'model_providers.reeval': {
      // Codex goes by this name to use what only OpenAI's own API or Azure's has, such as compaction.
      name: cloud ? 'Azure' : baseUrl ? 'reeval' : 'OpenAI',
      base_url: cloud ? apiThrough(cloud, 'openai').url : rootOf(PROVIDERS.openai, baseUrl),
      env_key: (cloud ? CLOUD_KEYS.azure : PROVIDERS.openai).variable,
      wire_api: 'responses',
      supports_websockets: false,
    },
  }
}

/** An inline value. JSON's strings, booleans and lists of them are TOML too. */
function toml(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return JSON.stringify(value)
  return `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}=${toml(inner)}`)}}`
}
