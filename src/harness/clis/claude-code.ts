import type { CloudSpec } from '../../providers/clouds.js'
import { PROVIDERS } from '../../providers/providers.js'
import { accessThrough, accessTo, apiThrough, rootOf } from '../apis.js'
import { type AgentCli, flag } from '../cli.js'
import type { Platform } from '../install/installer.js'
import { commonConfig } from '../mcp.js'
import { claudeCodeIdleAfter, readClaudeCode } from '../readers/claude-code.js'

/** On a cloud it starts by asking several models for one token each. A turn has its instructions and tools. */
const LONGEST_PROBE = 1024

const CLOUD_KEYS = {
  bedrock: { variable: 'AWS_BEARER_TOKEN_BEDROCK', header: 'authorization' },
  // It sends this variable there whoever's it is, so it must be the harness's.
  vertex: { variable: 'ANTHROPIC_API_KEY', header: 'x-api-key' },
  azure: { variable: 'ANTHROPIC_FOUNDRY_API_KEY', header: 'x-api-key' },
}

function npmPackage(platform: Platform, version: string): string {
  return `@anthropic-ai/claude-code-linux-${platform.cpu}${platform.libc() === 'musl' ? '-musl' : ''}@${version}`
}

export const claudeCode: AgentCli = {
  title: 'Claude Code',
  program: 'claude',
  ownFiles: ['~/.claude', '~/.claude.json*', '/tmp/claude-*'],
  version: '2.1.358',
  skills: { folder: '~/.claude/skills', needFrontMatter: false },
  plugins: { manifests: ['.claude-plugin/plugin.json'], folder: (name) => `~/.reeval/plugins/${name}` },
  tools: 'listed',
  subscription: { variable: 'CLAUDE_CODE_OAUTH_TOKEN', header: 'authorization' },
  leftovers: ['GET /api/claude_code/settings', 'GET /api/claude_code/policy_limits', 'GET /inference-profiles'],

  access: ({ baseUrl, cloud }) =>
    cloud
      ? { ...accessThrough(cloud, 'anthropic', CLOUD_KEYS[cloud.kind]), shortestTurn: LONGEST_PROBE }
      : accessTo(PROVIDERS.anthropic, baseUrl),

  npmPackage,

  async install(installer, version) {
    const spec = npmPackage(installer, version)
    await installer.require('bash')
    return [`${await installer.npm(spec)}/claude`]
  },

  configure: ({ baseUrl, cloud }, servers, plugins) => ({
    env: {
      // Otherwise it sends its key to telemetry paths on the API's host.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      // Otherwise it refuses to skip its permission prompts as root.
      IS_SANDBOX: '1',
      // Its session must be on disk by the time it answers, since it is killed if it then only waits for servers.
      CLAUDE_CODE_EAGER_FLUSH: '1',
      ...(baseUrl && { ANTHROPIC_BASE_URL: rootOf(PROVIDERS.anthropic, baseUrl) }),
      ...(cloud && variablesFor(cloud)),
    },
    // WebFetch would ask the API's host about each domain, with no key, and fail when that is refused.
    files: { '~/.claude/settings.json': { skipWebFetchPreflight: true } },
    args: [
      '--mcp-config',
      JSON.stringify(commonConfig(servers)),
      ...plugins.flatMap(({ path }) => ['--plugin-dir', path]),
    ],
  }),

  args: ({ model, args }, configured, session) => [
    ...configured,
    ...['--print', '--output-format', 'stream-json', '--verbose', '--dangerously-skip-permissions'],
    ...flag('--model', model),
    ...flag('--resume', session),
    ...args,
  ],

  read: readClaudeCode,
  idleAfter: claudeCodeIdleAfter,
}

function variablesFor(cloud: CloudSpec): Record<string, string> {
  const { url } = apiThrough(cloud, 'anthropic')
  switch (cloud.kind) {
    case 'bedrock': {
      const endpoint: Record<string, string> = cloud.mantle
        ? { CLAUDE_CODE_USE_MANTLE: '1', ANTHROPIC_BEDROCK_MANTLE_BASE_URL: url }
        : { CLAUDE_CODE_USE_BEDROCK: '1', ANTHROPIC_BEDROCK_BASE_URL: url }
      return { ...endpoint, AWS_REGION: cloud.region }
    }
    case 'vertex':
      return {
        CLAUDE_CODE_USE_VERTEX: '1',
        CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
        ANTHROPIC_VERTEX_PROJECT_ID: cloud.project,
        CLOUD_ML_REGION: cloud.region,
      }
    case 'azure':
      return { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_BASE_URL: url }
  }
}
