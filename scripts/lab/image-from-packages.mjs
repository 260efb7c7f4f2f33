import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { capture } from './commands.mjs'
import { condaPrefix } from './conda.mjs'
import { distribution, installCommands, updatePackageLists } from './debian.mjs'
import { docker } from './engine.mjs'
import { labFolder } from './home.mjs'

const IMAGE_SETTINGS = ['ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'CMD ["sh"]']
const FASTER_DPKG = ['force-unsafe-io', 'path-exclude=/usr/share/doc/*', 'path-exclude=/usr/share/locale/*']

/** Makes a recipe's image with no registry, from this machine's package sources. Needs root. */
export async function buildFromPackages(engine, tag, recipe) {
  const attempts = `build/${tag.replace(/\W/g, '-')}`
  const work = mkdtempSync(join(labFolder(attempts), 'attempt-'))
  const root = join(work, 'root')
  try {
    await (recipe.unpack ? unpackPackages(work, root, recipe) : installPackages(root, recipe))
    await inFolder(root, recipe.finish)
    const settings = IMAGE_SETTINGS.flatMap((setting) => ['--change', setting])
    await inFolder(root, 'tar --create --numeric-owner . | "$@"', docker(engine, 'import', ...settings, '-', tag))
  } finally {
    // Takes along what an interrupted attempt left, and never descends into a /dev or /sys still mounted there.
    await capture(['rm', '-rf', '--one-file-system', labFolder(attempts)])
  }
}

async function installPackages(root, { packages, conda }) {
  await installCommands({ mmdebstrap: 'mmdebstrap' })
  const copies = []
  for (const [folder, spec] of Object.entries(conda)) copies.push([await condaPrefix(spec), join(root, folder)])

  const { suite, sourceLists } = distribution()
  await capture([
    ...['unshare', '--mount', 'mmdebstrap', '--variant=apt', '--format=directory', `--include=${packages.join(',')}`],
    ...FASTER_DPKG.map((option) => `--dpkgopt=${option}`),
    ...[suite, root, ...sourceLists],
  ])
  // conda's programs find their libraries by relative paths, so a copy of the folder works anywhere.
  for (const [from, to] of copies) await capture(['cp', '--archive', from, to])
}

async function unpackPackages(work, root, { unpack }) {
  await updatePackageLists()
  await inFolder(work, 'apt-get download "$@"', unpack)
  const archives = readdirSync(work).map((name) => join(work, name))
  mkdirSync(root)
  for (const archive of archives) await capture(['dpkg-deb', '--extract', archive, root])
  rmSync(join(root, 'usr/share'), { recursive: true })
}

function inFolder(folder, script, args = []) {
  return capture(['bash', '-e', '-o', 'pipefail', '-c', `cd "$0"; ${script}`, folder, ...args])
}
