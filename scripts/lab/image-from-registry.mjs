import { capture } from './commands.mjs'
import { micromambaCreate } from './conda.mjs'
import { docker } from './engine.mjs'

export const DEBIAN_IMAGE = 'debian:bookworm'
const MICROMAMBA_IMAGE = 'mambaorg/micromamba:2'

/** Makes a recipe's image with a Dockerfile, for an engine that reaches a registry. */
export async function buildFromRegistry(engine, tag, recipe) {
  const lines = recipe.unpack ? unpackedDockerfile(recipe) : installedDockerfile(recipe)
  await capture(docker(engine, 'build', '--tag', tag, '-'), { input: lines.join('\n') })
}

function installedDockerfile({ packages, conda, finish }) {
  return [
    `FROM ${MICROMAMBA_IMAGE} AS conda`,
    'USER root',
    ...Object.entries(conda).map(([folder, spec]) => `RUN ${micromambaCreate(folder, spec).join(' ')}`),
    `FROM ${DEBIAN_IMAGE}`,
    'RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \\',
    `  ${packages.join(' ')} && rm -rf /var/lib/apt/lists/*`,
    ...Object.keys(conda).map((folder) => `COPY --from=conda ${folder} ${folder}`),
    `RUN set -e; ${finish}`,
    'CMD ["sh"]',
  ]
}

function unpackedDockerfile({ unpack, finish }) {
  return [
    `FROM ${DEBIAN_IMAGE} AS debian`,
    `RUN apt-get update && cd /tmp && apt-get download ${unpack.join(' ')}`,
    'RUN set -e; for deb in /tmp/*.deb; do dpkg-deb --extract "$deb" /image; done',
    `RUN set -e; cd /image; ${finish}`,
    'FROM scratch',
    'COPY --from=debian /image /',
    'CMD ["sh"]',
  ]
}
