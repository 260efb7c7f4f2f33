import { rm } from 'node:fs/promises'
import { makeRunFolder, sweepFolders } from '../host/run-folder.js'
import type { HostEntry } from '../host-files/entries.js'
import { once } from '../host-files/host-files.js'
import { keyOf, LayerReader } from '../host-files/layer-reader.js'
import {
  type BackendOptions,
  type DockerSpec,
  type Layer,
  type NetworkOptions,
  NO_NETWORK,
  type Sandbox,
  type SandboxBackend,
} from '../sandbox.js'
import { type Base, baseOf } from './base-image.js'
import { connect, type Engine } from './engine.js'
import { ImageNames, type NamedImage, recipeOf } from './image-names.js'
import { sweepRunTags } from './image-tags.js'
import { type DockerImage, type EngineImage, IMAGE_LABEL, ImageStore } from './images.js'
import { withImageDefaults } from './inherit.js'
import { Launcher } from './launcher.js'
import type { DockerSandbox } from './sandbox.js'
import { areFew, StartFiles } from './start-files.js'
import { sweepContainers } from './sweep.js'

export class DockerBackend implements SandboxBackend {
  readonly #engine: Engine
  readonly #options: BackendOptions
  readonly #folder: string
  readonly #closing = new AbortController()
  readonly #launcher: Launcher
  readonly #store: ImageStore
  readonly #layers: LayerReader
  readonly #names: ImageNames
  readonly #bases = new Map<string, Promise<Base>>()
  readonly #committed = new Map<string, Promise<EngineImage>>()
  readonly #startFiles = new StartFiles()
  /** The recipes that `downloadAhead` has dealt with. */
  readonly #foreseen = new Set<string>()
  readonly #swept: Promise<unknown>
  #cores: Promise<number> | undefined

  private constructor(engine: Engine, options: BackendOptions) {
    this.#engine = engine
    this.#options = options
    this.#folder = makeRunFolder(options.runId)
    this.#layers = new LayerReader(options, this.#folder)
    this.#names = new ImageNames(options.supervisor)
    this.#launcher = new Launcher(engine, options, this.#folder)
    this.#store = new ImageStore(engine, options, this.#closing.signal)
    // What cannot be swept now does this run no harm.
    this.#swept = sweepContainers(engine)
      .then(() => sweepRunTags(engine))
      .then(sweepFolders, () => {})
  }

  static async open(options: BackendOptions): Promise<DockerBackend> {
    return new DockerBackend(await connect(), options)
  }

  async baseImage(spec: DockerSpec): Promise<DockerImage> {
    const { recipe, image } = await this.#base(spec)
    const base = await image
    const settled = { ...withImageDefaults(spec, base), cpus: await this.#cpus(spec) }
    return { ...base, spec: settled, recipe: recipeOf(recipe, spec), shareable: true, isSetUp: false, startFiles: [] }
  }

  async downloadAhead(spec: DockerSpec, layers: readonly Layer[]): Promise<void> {
    // What fails here fails again in its turn, and is reported then.
    await this.#downloadAhead(spec, layers).catch(() => {})
  }

  async derive(image: DockerImage, layer: Layer): Promise<DockerImage> {
    const { entries, digest, ignores = image.ignores } = await this.#layers.read(layer, image.spec)
    const names = this.#names.over(image, digest, layer.work?.identity)
    const files = [...image.startFiles, ...entries]
    const startFiles = layer.work ? undefined : await this.#startFiles.of(names.key, files)
    if (!startFiles) return this.#commit({ ...image, ...names, ignores }, files, layer.work)

    // An image that may hold the project is better handed to the agent once than in every attempt.
    const mayHoldProject = 'dockerfile' in image.spec.from || image.spec.workdir !== undefined
    const parent =
      mayHoldProject && !image.isSetUp ? await this.#commit({ ...image, ...this.#names.over(image) }, []) : image
    return { ...parent, ...names, ignores, startFiles }
  }

  recordUse(cell: string, image: DockerImage, isComplete: boolean): void {
    this.#store.uses.record(cell, image.lineage, isComplete)
  }

  async start(image: DockerImage, network: NetworkOptions): Promise<Sandbox> {
    // So that no agent can affect what other jobs restore.
    await this.#store.cached()
    this.#store.uses.save()
    return this.#launcher.launch({ image, network, files: image.startFiles, preparing: false })
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await Promise.all([this.#launcher.close(), this.#swept])
    await Promise.all([this.#store.close(), rm(this.#folder, { recursive: true, force: true })])
  }

  #base({ from }: DockerSpec): Promise<Base> {
    const context = { engine: this.#engine, store: this.#store, options: this.#options, signal: this.#closing.signal }
    return once(this.#bases, keyOf(from), () => baseOf(from, context))
  }

  async #downloadAhead(spec: DockerSpec, layers: readonly Layer[]): Promise<void> {
    const { cache } = this.#options
    const { recipe, isInEngine } = await this.#base(spec)
    if (isInEngine && !cache) return
    // Without the base there are no keys yet, and the engine has nothing that was made on it.
    let image: NamedImage = isInEngine ? await this.baseImage(spec) : { key: '', recipe: recipeOf(recipe, spec), spec }
    for (const layer of layers) {
      const { work } = layer
      if (work?.shareable === false) return
      const { entries, digest } = await this.#layers.read(layer, image.spec)
      image = { ...image, ...this.#names.over(image, digest, work?.identity) }
      if (this.#foreseen.has(image.recipe) || (!work && areFew(entries))) continue
      this.#foreseen.add(image.recipe)
      if (isInEngine && (await this.#store.has(image.key))) continue
      const isCached = cache?.downloadAhead(image.recipe) ?? Promise.resolve(false)
      if (!isInEngine) void isCached.then((isFound) => isFound || work?.fetchAhead?.(spec))
    }
  }

  /** The engine refuses a limit above the cores that it has. */
  async #cpus({ cpus }: DockerSpec): Promise<number | undefined> {
    if (cpus === undefined || cpus <= 1) return cpus
    this.#cores ??= this.#engine.api.info().then(
      ({ NCPU }) => NCPU || Infinity,
      () => Infinity,
    )
    return Math.min(cpus, await this.#cores)
  }

  /** `image` has its parent's id, and already its own key. */
  async #commit(image: DockerImage, files: readonly HostEntry[], work?: Layer['work']): Promise<DockerImage> {
    const { key, recipe, lineage } = image
    const shareable = image.shareable && work?.shareable !== false
    const make = (tag: string): Promise<void> => this.#make(image, files, work, tag)
    const { id } = await once(this.#committed, key, () => this.#store.keyed({ key, recipe, shareable }, make, image.id))
    return { ...image, id, shareable, lineage: [...lineage, key], isSetUp: true, startFiles: [] }
  }

  async #make(image: DockerImage, files: readonly HostEntry[], work: Layer['work'], tag: string): Promise<void> {
    const started: DockerSandbox[] = []
    const start = async (network: NetworkOptions): Promise<Sandbox> => {
      const sandbox = await this.#launcher.launch({ image, network, files, preparing: true })
      started.push(sandbox)
      return sandbox
    }
    try {
      await (work ? work.run(start) : start(NO_NETWORK))
      await started.at(-1)?.commit(tag, IMAGE_LABEL)
    } finally {
      await Promise.all(started.map((sandbox) => sandbox.stop()))
    }
  }
}
