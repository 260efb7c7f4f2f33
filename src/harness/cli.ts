import type { ProviderName } from '../providers/providers.js'
import type { SecretSpec } from '../secrets/spec.js'
import type { Installer, Platform } from './install/installer.js'
import type { McpServers } from './mcp.js'
import type { CliSpec } from './spec.js'
import type { Reader } from './turn/json-lines.js'

/** What a harness declares about itself. The plan goes by this, and never by a harness's name. */
export interface Capabilities {
  /** Its name in messages. */
  readonly title: string
  readonly skills: {
    /** Where it looks for them. */
    readonly folder: string
    /** It ignores a skill whose SKILL.md has no `name` or `description`. */
    readonly needFrontMatter: boolean
  }
  /** Absent if it takes none. */
  readonly plugins?: {
    /** The files in a plugin's folder that may describe it, the usual one first. */
    readonly manifests: readonly string[]
    /** Where the plugin of this name goes. */
    folder(name: string): string
  }
  /**
   * What the gateway sees of its tools. 'listed': each model request lists them all. 'scripted': the model may call
   * them from a script, so a request need not list them. 'unreadable': its protocol is its own, so the gateway sees
   * neither its tools nor its usage.
   */
  readonly tools: 'listed' | 'scripted' | 'unreadable'
}

/** All that differs between the agents' command-line programs. */
export interface AgentCli extends Capabilities {
  /** Its command's name. */
  readonly program: string
  /** Globs of its own sessions, settings and logs, which no check needs. */
  readonly ownFiles: readonly string[]
  /** The default, which the tests run. */
  readonly version: string
  /** How it takes a subscription's token in place of an API key, if it can. */
  readonly subscription?: Pick<Access, 'variable' | 'header'>
  /** Requests to its own API that it can do without, as scopes. They are refused, and listed apart. */
  readonly leftovers: readonly string[]
  /** Throws a UsageError, whose message continues a sentence about the harness, when the options give it no API. */
  access(spec: CliSpec): Access
  /** It comes from no registry, so only a `sha256` option can vouch for it. */
  readonly needsDigest?: boolean
  /** The package that `install` asks for, so that it can be fetched while the image is pulled. */
  npmPackage?(platform: Platform, version: string): string
  /** Returns the command that starts it. */
  install(installer: Installer, version: string, sha256?: readonly string[]): Promise<string[]>
  configure(
    spec: CliSpec,
    servers: McpServers,
    plugins: readonly { name: string; path: string }[],
    workspace: string,
  ): Configuration
  /** For one turn, with the prompt on standard input. The turn continues `session`, if there is one. */
  args(spec: CliSpec, configured: string[], session: string | undefined): string[]
  readonly read: Reader
  /**
   * For a program that does not exit while a job of its own runs, as a server always does. Returns, for one turn, what
   * takes each line of the output and says whether the program now only waits.
   */
  idleAfter?(): (line: unknown) => boolean
}

/** How an agent reaches its model. */
export interface Access {
  /** Whose models it calls, if that is one that we know. */
  readonly provider?: ProviderName
  /** The variable in which the program gets its key. */
  readonly variable: string
  /** The host's variable with the default key, where its name is another. */
  readonly source?: string
  /** Whether the host has a variable that usually holds the key. */
  readonly hasDefault: boolean
  readonly hosts: string[]
  readonly header: string
  /** Scopes of the requests whose answers make the agent act. */
  readonly turns: string[]
  /** In bytes. A shorter request within `turns` only tries out a model. */
  readonly shortestTurn?: number
  /** Scopes of the other requests that need the key. */
  readonly others: string[]
  readonly exchange?: SecretSpec['exchange']
  /** What the program expects its key to start with. */
  readonly prefix?: string
  /** A subscription pays. */
  readonly notional?: boolean
}

export interface Configuration {
  readonly env?: Record<string, string>
  readonly args?: string[]
  /** JSON files by path. Each is merged over what the environment's `files` put there. */
  readonly files?: Record<string, object>
}

export function flag(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [name, value]
}
