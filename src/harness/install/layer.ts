import { InfrastructureError, messageOf } from '../../failure/failure.js'
import { type DockerSpec, type Layer, NO_NETWORK, type Sandbox } from '../../sandbox/sandbox.js'
import { CLIS } from '../clis/index.js'
import type { CliSpec } from '../spec.js'
import type { Fetcher } from './fetch.js'
import { Installer, type Platform } from './installer.js'

export { Fetcher } from './fetch.js'

/** Raise it when an agent is installed differently, so that cached images are made anew. */
const INSTALL_FORMAT = 2

/**
 * The layer that holds an agent. The host fetches it and the sandbox gets only its files, so neither a registry's
 * address nor its credentials enter an image, and no package's script runs. Models and arguments are not in the key.
 */
export function agentLayer(
  { kind, version, sha256 }: CliSpec,
  fetcher: Fetcher,
  onProgress: (line: string) => void,
): Layer {
  const cli = CLIS[kind]
  const install = async (sandbox: Sandbox): Promise<void> => {
    const installer = await Installer.open(sandbox, fetcher)
    await installer.expose(cli.program, await cli.install(installer, version, sha256))
    await installer.verify(cli.program)
  }
  return {
    files: [],
    work: {
      identity: [INSTALL_FORMAT, kind, version, ...(sha256 ?? [])],
      shareable: true,
      fetchAhead(spec) {
        // A failure is reported if the image turns out to need this build.
        if (cli.npmPackage) fetcher.npm(cli.npmPackage(likelyPlatformOf(spec), version)).catch(() => {})
      },
      async run(start) {
        onProgress(`Installing ${cli.title} ${version}`)
        await install(await start(NO_NETWORK)).catch((thrown: unknown) => {
          throw new InfrastructureError(`${cli.title} ${version} could not be installed: ${messageOf(thrown)}`)
        })
      },
    },
  }
}

/** For an image that is not here yet. A wrong guess costs one download. */
function likelyPlatformOf({ from }: DockerSpec): Platform {
  return { cpu: process.arch, libc: () => ('image' in from && from.image.includes('alpine') ? 'musl' : 'glibc') }
}
