import { createReadStream, createWriteStream } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import type { HostEntry } from '../host-files/entries.js'
import { keyOf } from '../host-files/layer-reader.js'
import type { BackendOptions, DockerSpec, Image } from '../sandbox.js'
import type { InheritedIgnores } from '../workspace/gitignore.js'
import { type Engine, engineFailure, runClient, statusOf } from './engine.js'
import { addTag, ProjectTags, runTag, sharedTag, untag } from './image-tags.js'
import { ImageUses } from './image-uses.js'
import { labelsFor, removeContainer } from './sweep.js'

export interface DockerImage extends Image {
  readonly spec: DockerSpec
  readonly id: string
  /** As `key`, but with the pulled image's name in place of its id. */
  readonly recipe: string
  /** The variables and the WORKDIR of the user's own image. */
  readonly env: Record<string, string>
  readonly workdir: string
  /** Its USER, which may be empty or have a group, and its ENTRYPOINT. */
  readonly user: string
  readonly entrypoint: readonly string[]
  /** False if a secret had a part in making it. */
  readonly shareable: boolean
  /** The keys of the images in the engine that it is made of. */
  readonly lineage: readonly string[]
  /** A supervisor has run in it, so it has the sandbox's user and a baseline. */
  readonly isSetUp: boolean
  /** Files that are not in the engine's image, and are written into each sandbox as it starts. */
  readonly startFiles: readonly HostEntry[]
  readonly ignores?: InheritedIgnores
}

/** What the engine knows of an image. */
export interface EngineImage extends Pick<DockerImage, 'id' | 'env' | 'workdir' | 'user' | 'entrypoint'> {
  readonly hasVolumes: boolean
  readonly tags: readonly string[]
  /** The digests of its layers, the lowest first. */
  readonly layers: readonly string[]
}

export const IMAGE_LABEL = 'reeval.image=true'

/** Finds images in the engine, a registry or the cache, and removes those that the project has superseded. */
export class ImageStore {
  readonly uses: ImageUses
  readonly #engine: Engine
  readonly #options: BackendOptions
  readonly #signal: AbortSignal
  readonly #project: ProjectTags
  readonly #runTags: string[] = []
  readonly #saves: Promise<void>[] = []

  constructor(engine: Engine, options: BackendOptions, signal: AbortSignal) {
    const { root, stateFolder } = options.project
    this.#engine = engine
    this.#options = options
    this.#signal = signal
    this.#project = new ProjectTags(engine, root)
    this.uses = new ImageUses(stateFolder && join(stateFolder, `${this.#project.id}.json`))
  }

  async has(key: string): Promise<boolean> {
    return (await findImage(this.#engine, sharedTag(key))) !== undefined
  }

  async pull(name: string): Promise<EngineImage> {
    this.#options.onProgress(`Pulling ${name}`)
    await runClient(this.#engine, ['pull', '--quiet', '--', name], {
      doing: `pull ${name}`,
      quiet: { signal: this.#signal },
    })
    return this.#require(name)
  }

  /**
   * The image with this content key. `make` is called, with the tag to give it, only if it is nowhere to be had.
   * The cache keeps only what the image adds to its `parent`, and gets it while the next image is made.
   */
  async keyed(
    { key, recipe, shareable }: Pick<DockerImage, 'key' | 'recipe' | 'shareable'>,
    make: (tag: string) => Promise<unknown>,
    parent?: string,
  ): Promise<EngineImage> {
    const [own, lasting] = [runTag(this.#options.runId, key), [this.#project.tagOf(key), sharedTag(key)]]
    const cache = shareable ? this.#options.cache : undefined
    const inherited = cache && parent ? (await this.#require(parent)).layers : []
    // A parent that was made anew has other layers under the same key, and an older entry would not fit on it.
    const entry = { recipe, key: keyOf(key, inherited) }
    // Tagging comes before looking, so that no other run can remove the image in between.
    const hold = async (): Promise<boolean> => {
      for (const tag of lasting) if (await addTag(this.#engine, tag, own)) return true
      return false
    }
    this.#runTags.push(own)
    // Looked for again after a restore, since an entry may be damaged.
    const wasFound = (await hold()) || ((await cache?.restore(entry, (file) => this.#load(file))) && (await hold()))
    // After a failure no sandbox may start, and the run must not end before the earlier images are cached.
    if (!wasFound) await make(own).catch((thrown: unknown) => this.cached().then(() => Promise.reject(thrown)))
    const image = await this.#require(own)
    for (const tag of lasting) if (!image.tags.includes(tag)) await addTag(this.#engine, own, tag)
    if (cache && !wasFound)
      this.#saves.push(cache.save(entry, (file) => this.#save(sharedTag(key), inherited.length, file)))
    return image
  }

  /** Resolves once the cache has been given each image that was made so far. */
  cached(): Promise<unknown> {
    return Promise.allSettled(this.#saves)
  }

  /** The engine has no way to take a VOLUME off an image, but one that is made from its files alone has none. */
  async copyFiles(image: string, name: string): Promise<void> {
    const { api } = this.#engine
    const { runId } = this.#options
    const [repo, tag = ''] = name.split(':')
    const container = `reeval-${runId}-${tag.slice(-12)}`
    try {
      const options = { name: container, Image: image, Cmd: ['true'], Labels: labelsFor(runId) }
      const files = await (await api.createContainer(options)).export({ abortSignal: this.#signal })
      await this.#finish(await api.importImage(files, { repo, tag, changes: `LABEL ${IMAGE_LABEL}` }))
    } catch (thrown) {
      throw engineFailure('copy an image without its volumes', thrown)
    } finally {
      await removeContainer(this.#engine, container)
    }
  }

  /** Call it once the run's containers are gone. */
  async close(): Promise<void> {
    await this.cached()
    this.#options.cache?.close()
    await Promise.all(this.#runTags.splice(0).map((tag) => untag(this.#engine, tag)))
    for (const key of this.uses.takeSuperseded()) await this.#project.release(key)
  }

  async #load(file: string): Promise<void> {
    await this.#finish(await this.#engine.api.loadImage(createReadStream(file), { quiet: true }))
  }

  #finish(progress: NodeJS.ReadableStream): Promise<unknown> {
    return new Promise((resolve) => this.#engine.api.modem.followProgress(progress, resolve))
  }

  async #save(tag: string, inheritedLayers: number, file: string): Promise<void> {
    const { copyOwnLayers } = await import('./own-layers.js')
    const whole = `${file}.whole`
    try {
      await pipeline(await this.#engine.api.getImage(tag).get(), createWriteStream(whole), { signal: this.#signal })
      await copyOwnLayers(whole, inheritedLayers, file)
    } finally {
      await rm(whole, { force: true })
    }
  }

  async #require(name: string): Promise<EngineImage> {
    const found = await findImage(this.#engine, name)
    if (!found) throw engineFailure(`keep the image ${name}`, new Error('it was gone as soon as it was made.'))
    return found
  }
}

export async function findImage({ api }: Engine, name: string): Promise<EngineImage | undefined> {
  try {
    const { Id, Config, RepoTags, RootFS } = await api.getImage(name).inspect()
    const pairs = (Config?.Env ?? []).map((pair) => /^([^=]+)=(.*)$/s.exec(pair)?.slice(1) ?? [pair, ''])
    return {
      id: Id,
      env: Object.fromEntries(pairs),
      workdir: Config?.WorkingDir || '/',
      user: Config?.User ?? '',
      entrypoint: [Config?.Entrypoint ?? []].flat().filter(Boolean),
      hasVolumes: Object.keys(Config?.Volumes ?? {}).length > 0,
      tags: RepoTags ?? [],
      layers: RootFS?.Layers ?? [],
    }
  } catch (thrown) {
    if (statusOf(thrown) === 404) return undefined
    throw engineFailure(`look up the image ${name}`, thrown)
  }
}
