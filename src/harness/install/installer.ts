import { basename } from 'node:path'
import { quote } from '../../records/command-line.js'
import { archiveOf } from '../../sandbox/docker/archive.js'
import { runnerNode } from '../../sandbox/host/runner-node.js'
import { entryAt, textEntry } from '../../sandbox/host-files/entries.js'
import type { ExecResult, Sandbox } from '../../sandbox/sandbox.js'
import { saidBy } from '../said.js'
import { relocated } from './archive.js'
import { type Fetcher, sha256Of } from './fetch.js'
import { AGENT_BIN, AGENT_FOLDER, UNPINNED_DIGEST } from './place.js'

type Libc = 'glibc' | 'musl'

/** What decides which of an agent's builds an image needs. */
export interface Platform {
  /** As npm packages name the processor. */
  readonly cpu: string
  libc(): Libc
}

const COMMAND_TIMEOUT_MS = 120_000
const CPUS: Record<string, 'x64' | 'arm64' | undefined> = { x86_64: 'x64', aarch64: 'arm64' }

// By the loader that a program would ask for. Alpine may have a shim under glibc's name, and Debian may have musl too.
const SURVEY = `uname -m
has() { for path; do [ -e "$path" ] && return; done; false; }
if ! has /etc/alpine-release && has /lib64/ld-linux-x86-64.so.2 /lib/ld-linux-aarch64.so.1; then echo glibc
elif has /lib/ld-musl-*.so.1; then echo musl; fi`

/** The steps that agents' installations are made of. What it throws continues "… could not be installed: ". */
export class Installer implements Platform {
  readonly cpu: 'x64' | 'arm64'
  /** As `uname` names the processor. */
  readonly machine: string
  readonly #libc: Libc | undefined
  readonly #sandbox: Sandbox
  readonly #fetcher: Fetcher
  #folders = 0

  private constructor(sandbox: Sandbox, fetcher: Fetcher, [machine = '', libc]: string[]) {
    const cpu = CPUS[machine]
    if (!cpu) throw new Error(`it runs on x86_64 and aarch64, and \`uname -m\` in the image says '${machine}'.`)
    this.cpu = cpu
    this.machine = machine
    this.#libc = libc as Libc | undefined
    this.#sandbox = sandbox
    this.#fetcher = fetcher
  }

  static async open(sandbox: Sandbox, fetcher: Fetcher): Promise<Installer> {
    return new Installer(sandbox, fetcher, (await run(sandbox, SURVEY)).stdout.split('\n'))
  }

  /** The image's C library, which must be one of those that the agent has a build for. */
  libc(builds: readonly Libc[] = ['glibc', 'musl']): Libc {
    if (this.#libc && builds.includes(this.#libc)) return this.#libc
    throw new Error(
      `it needs ${builds.join(' or ')}, and the image has ${this.#libc || 'no C library'}. Use an image such as node:24.`,
    )
  }

  async has(program: string): Promise<boolean> {
    return (await run(this.#sandbox, `command -v ${program}`)).exitCode === 0
  }

  async require(program: string): Promise<void> {
    if (await this.has(program)) return
    throw new Error(`it needs ${program}, which the image lacks. Add it in a Dockerfile, with docker({ dockerfile }).`)
  }

  /** Unpacks one package, without its dependencies and the paths that `unused` matches, and returns its folder. */
  async npm(spec: string, unused?: RegExp): Promise<string> {
    return this.#unpack(await this.#fetcher.npm(spec), unused)
  }

  /**
   * The same for a .tar.gz on the web, whose SHA-256 must be one of `digests`. With none, its own is noted in the
   * image. `remedy` ends the message if it cannot be had.
   */
  async download(url: string, digests: readonly string[] | undefined, remedy: string): Promise<string> {
    const tarball = await this.#fetcher.download(url, remedy)
    const digest = await sha256Of(tarball)
    if (!digests) await this.#sandbox.unpack(archiveOf([textEntry(UNPINNED_DIGEST, digest)]))
    else if (!digests.includes(digest)) {
      throw new Error(`${url} has the SHA-256 ${digest}, and should have ${digests.join(' or ')}. ${remedy}`)
    }
    return this.#unpack(tarball)
  }

  /** The command for a Node of this version or later: the image's, or else a private copy of the runner's. */
  async node(least: number): Promise<string[]> {
    const { stdout } = await run(this.#sandbox, `node -p '[parseInt(process.versions.node), process.execPath].join()'`)
    const [, major, path] = /^(\d+),(.+)$/m.exec(stdout) ?? []
    if (path && Number(major) >= least) return [path]
    if (process.platform !== 'linux' || process.arch !== this.cpu) {
      throw new Error(`it needs Node ${least} or later in the image, since this machine's own does not run there.`)
    }
    const { node, loader, libraries } = runnerNode()
    const folder = `${AGENT_FOLDER}/node`
    const copies = libraries.map((library) => entryAt(library, `${folder}/${basename(library)}`))
    await this.#sandbox.unpack(archiveOf([entryAt(node, `${folder}/node`), ...copies]))
    return [...(loader ? [`${folder}/${loader}`, '--library-path', folder] : []), `${folder}/node`]
  }

  /** Lets a program finish its own installation in `folder`, which all may then read. `verify` tells if it failed. */
  async runOnce(command: readonly string[], folder: string): Promise<void> {
    const script = `HOME=${folder} ${command.map(quote).join(' ')}; chmod -R a+rX ${folder}`
    await this.#sandbox.exec(script, { party: 'prepare', env: {}, user: 'root', timeoutMs: COMMAND_TIMEOUT_MS })
  }

  /** Adds a file beside the agent's program, and returns its path. */
  async write(name: string, text: string): Promise<string> {
    await this.#sandbox.unpack(archiveOf([textEntry(`${AGENT_FOLDER}/${name}`, text)]))
    return `${AGENT_FOLDER}/${name}`
  }

  /** Puts a command on the agent's PATH. */
  expose(name: string, command: readonly string[]): Promise<void> {
    const script = `#!/bin/sh\nexec ${command.map(quote).join(' ')} "$@"\n`
    return this.#sandbox.unpack(archiveOf([textEntry(`${AGENT_BIN}/${name}`, script)]))
  }

  /** A missing library is better found now than in every attempt. What the program writes as it starts is thrown away. */
  async verify(name: string): Promise<void> {
    const trial = '/tmp/reeval-trial'
    const command = `mkdir ${trial} && trap 'rm -rf ${trial}' EXIT && HOME=${trial} TMPDIR=${trial} ${AGENT_BIN}/${name} --version`
    const { exitCode, stdout, stderr } = await run(this.#sandbox, command)
    if (exitCode === 0) return
    const said = saidBy(`\`${name} --version\``, `${stderr}\n${stdout}`)
    throw new Error(`it does not start in this image. Add what it lacks in a Dockerfile.${said}`)
  }

  async #unpack(tarball: string, unused?: RegExp): Promise<string> {
    const folder = `${AGENT_FOLDER}/${++this.#folders}`
    await this.#sandbox.unpack(relocated(tarball, folder, unused))
    return folder
  }
}

function run(sandbox: Sandbox, command: string): Promise<ExecResult> {
  return sandbox.exec(command, { party: 'prepare', env: {}, timeoutMs: COMMAND_TIMEOUT_MS })
}
