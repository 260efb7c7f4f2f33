import { capture, succeeds } from './commands.mjs'
import { canInstallPackages } from './debian.mjs'
import { canPull, docker } from './engine.mjs'
import { contentKey, withLock } from './home.mjs'
import { buildFromPackages } from './image-from-packages.mjs'
import { buildFromRegistry, DEBIAN_IMAGE } from './image-from-registry.mjs'
import { RECIPES } from './image-recipes.mjs'
import { timed } from './terminal.mjs'

/** Makes `reeval-lab/NAME` unless the engine has it from the same recipe, and returns that name. */
export async function ensureImage(engine, name) {
  if (engine.kind === 'none') throw new Error(engine.reason)
  const image = `reeval-lab/${name}`
  const exactTag = `${image}:${contentKey(RECIPES[name])}`
  await withLock(`image-${name}`, async () => {
    if (!(await succeeds(docker(engine, 'image', 'inspect', exactTag)))) {
      const build = await chooseBuilder(engine)
      await timed(`making ${image}`, () => build(engine, exactTag, RECIPES[name]))
    }
    await capture(docker(engine, 'tag', exactTag, image))
  })
  return image
}

let registryAnswers

async function chooseBuilder(engine) {
  registryAnswers ??= canPull(engine, DEBIAN_IMAGE)
  if (await registryAnswers) return buildFromRegistry
  if (canInstallPackages) return buildFromPackages
  throw new Error(
    `The engine cannot pull ${DEBIAN_IMAGE}, and making an image without a registry takes root on Debian.`,
  )
}
