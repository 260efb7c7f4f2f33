import { digestOf, shownPath } from '../host-files/entries.js'
import { keyOf } from '../host-files/layer-reader.js'
import type { BackendOptions, DockerSpec } from '../sandbox.js'
import type { Engine } from './engine.js'
import { type DockerImage, type EngineImage, findImage, type ImageStore } from './images.js'

type BaseImage = EngineImage & Pick<DockerImage, 'key' | 'lineage'>

/** The user's own image, as far as it is known before a pull or a build. */
export interface Base {
  readonly recipe: string
  readonly isInEngine: boolean
  /** Its pull or build has begun. */
  readonly image: Promise<BaseImage>
}

interface BaseContext {
  readonly engine: Engine
  readonly store: ImageStore
  readonly options: BackendOptions
  readonly signal: AbortSignal
}

const MOST_NAMED = 8

export async function baseOf(from: DockerSpec['from'], context: BaseContext): Promise<Base> {
  const base = await ('image' in from ? pulled(from.image, context) : built(from, context))
  const name = 'image' in from ? from.image : 'the built image'
  return { ...base, image: base.image.then((image) => withoutVolumes(image, name, context)) }
}

async function withoutVolumes(image: BaseImage, name: string, { store, options }: BaseContext): Promise<BaseImage> {
  if (!image.hasVolumes) return image

  // What is written to a volume is missing from a committed image, and is not counted against `disk`.
  const key = keyOf('without volumes', image.key)
  const { id } = await store.keyed({ key, recipe: key, shareable: false }, (tag) => {
    options.onProgress(`Copying ${name} without its volumes`)
    return store.copyFiles(image.id, tag)
  })
  return { ...image, key, id, lineage: [...image.lineage, key] }
}

/** An image that the engine has is used as it is, as `docker run` would. */
async function pulled(name: string, { engine, store }: BaseContext): Promise<Base> {
  const found = await findImage(engine, name)
  const image = Promise.resolve(found ?? store.pull(name)).then((each) => ({ ...each, key: each.id, lineage: [] }))
  return { recipe: keyOf(name), isInEngine: found !== undefined, image }
}

async function built(
  from: { dockerfile: string; context: string },
  { engine, store, options, signal }: BaseContext,
): Promise<Base> {
  const { build, contextOf } = await import('./dockerfile.js')
  const context = await contextOf(from.dockerfile, from.context)
  const warn = (paths: string[], fate: string): void => {
    const named = paths.slice(0, MOST_NAMED).join(', ') + (paths.length > MOST_NAMED ? ' and more' : '')
    if (named) options.onProgress(`warning: The context of ${shownPath(from.dockerfile)} has ${named}, ${fate}.`)
  }
  warn(context.credentials, 'left out since they may hold credentials. To bring one in, commit it')
  warn(context.gitIgnored, 'which git ignores but the build gets. To keep them out, list them in .dockerignore')

  const digest = await digestOf(context.entries, options.findSecret)
  // A source that the engine has is what the build would use. A name that is not valid is left for the build to report.
  const sources = await Promise.all(context.sources.map((name) => findImage(engine, name).catch(() => undefined)))
  const key = keyOf(
    process.arch,
    context.file,
    digest,
    sources.map((source) => source?.id),
  )
  const isInEngine = await store.has(key)
  const image = store.keyed({ key, recipe: key, shareable: true }, (tag) => {
    options.onProgress(`Building ${shownPath(from.dockerfile)}`)
    return build(engine, context, tag, signal)
  })
  return { recipe: key, isInEngine, image: image.then((each) => ({ ...each, key, lineage: [key] })) }
}
