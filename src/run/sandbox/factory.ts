import { createGateway } from '../../gateway/gateway.js'
import type { Account } from '../../gateway/inspection/options.js'
import type { Gateway } from '../../gateway/interface.js'
import type { Fetcher } from '../../harness/install/fetch.js'
import { pluginFiles } from '../../harness/plugins.js'
import { skillsLayer } from '../../harness/skills.js'
import { isCli } from '../../harness/spec.js'
import type { Cell, Step } from '../../plan/plan.js'
import { withGraders } from '../../plan/plan.js'
import { fingerprint } from '../../records/fingerprints.js'
import type { EventRecord, PreparationRecord } from '../../records/schema.js'
import { openBackend } from '../../sandbox/backends.js'
import type {
  Image,
  ImageCache,
  Layer,
  NetworkOptions,
  Sandbox,
  SandboxBackend,
  SandboxSpec,
} from '../../sandbox/sandbox.js'
import { cacheFolder } from '../process/cache-folder.js'
import type { LoadedProject } from '../project.js'
import { AttemptSandbox, type AttemptSandboxOptions, secretsFor } from './attempt-sandbox.js'
import { inspectorFor } from './inspection.js'
import { runPrepare } from './steps.js'
import { Traffic } from './traffic.js'

/** Where the traffic of `prepare` steps is reported. */
export interface PreparationSink {
  onEvent(event: EventRecord, label: string): void
  onPreparation(record: PreparationRecord): Promise<unknown>
}

/** Gets a sandbox's events and, if it has an account, its spend. */
interface Observer extends Pick<AttemptSandboxOptions, 'onEvent'> {
  readonly account?: Account
  readonly like?: AttemptSandbox
}

/** Makes one run's images and sandboxes, and removes what is left of them. */
export class SandboxFactory implements AsyncDisposable {
  readonly #loaded: LoadedProject
  readonly #runId: string
  readonly #graderImages = new Map<Cell, Image>()
  readonly #backends: ReadonlyMap<SandboxSpec['kind'], SandboxBackend>
  readonly #gateway: Gateway = createGateway({ env: process.env })
  #fetcher: Fetcher | undefined

  private constructor(
    loaded: LoadedProject,
    runId: string,
    backends: ReadonlyMap<SandboxSpec['kind'], SandboxBackend>,
  ) {
    this.#loaded = loaded
    this.#runId = runId
    this.#backends = backends
  }

  /** Fails when these cells need an engine and none answers. */
  static async open(
    loaded: LoadedProject,
    cells: readonly Cell[],
    runId: string,
    cache?: ImageCache,
  ): Promise<SandboxFactory> {
    const onProgress = (line: string): void => loaded.log.line(line)
    const findSecret = (data: Buffer): string | undefined => loaded.secretStore.findInFile(data)
    const { dist, hostFiles, plan } = loaded
    const project = { root: plan.root, stateFolder: cacheFolder('images') }
    const options = {
      runId,
      cache,
      onProgress,
      findSecret,
      hostFiles,
      project,
      supervisor: `${dist}/supervisor/index.cjs`,
    }
    const backends = new Map<SandboxSpec['kind'], SandboxBackend>()
    // Docker first, so that a missing engine leaves nothing to clean up.
    for (const kind of [...new Set(withGraders(cells).map(({ sandbox }) => sandbox.kind))].sort()) {
      backends.set(kind, await openBackend(kind, options))
    }
    return new SandboxFactory(loaded, runId, backends)
  }

  /** Tells one pull or build of the cell's own image from another. Nothing is built on top of it. */
  async baseImageKey(cell: Cell): Promise<string> {
    return fingerprint((await this.#backendOf(cell).baseImage(cell.sandbox)).key)
  }

  /** The agent comes first, so that environments share it. Skills come last, so that arms share their `prepare`. */
  async image(cell: Cell, sink: PreparationSink): Promise<Image> {
    const backend = this.#backendOf(cell)
    const { skills, plugins } = cell.environment
    const layers = [
      await this.#agent(cell),
      ...this.#environmentLayers(cell, sink),
      skills.length > 0 && skillsLayer(cell.harness?.spec, skills),
      plugins.length > 0 && { files: pluginFiles(cell.harness?.spec, plugins) },
    ].flatMap((layer) => layer || [])
    let [image] = await Promise.all([backend.baseImage(cell.sandbox), backend.downloadAhead?.(cell.sandbox, layers)])
    const user = `${this.#loaded.plan.profile ?? ''} ${cell.id}`
    try {
      for (const layer of layers) image = await backend.derive(image, layer)
    } catch (thrown) {
      backend.recordUse(user, image, false)
      throw thrown
    }
    backend.recordUse(user, image, true)
    if (cell.grader) this.#graderImages.set(cell.grader, await this.image(cell.grader, sink))
    return image
  }

  /** For a cell's `grader`, once `image` has been made for that cell. */
  graderImage(grader: Cell): Image {
    return this.#graderImages.get(grader) as Image
  }

  start(cell: Cell, image: Image, observer: Observer): Promise<AttemptSandbox> {
    return this.#open(cell, 'attempt', observer, (network) => this.#backendOf(cell).start(image, network))
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#gateway, this.#fetcher, ...this.#backends.values()].map((part) => part?.close()))
  }

  /** A fake sandbox runs the agent that this machine has. */
  async #agent({ harness, sandbox }: Cell): Promise<Layer | undefined> {
    if (!isCli(harness?.spec) || sandbox.kind === 'fake') return undefined
    const { agentLayer, Fetcher } = await import('../../harness/install/layer.js')
    const { plan, log } = this.#loaded
    this.#fetcher ??= new Fetcher(plan.root, this.#runId)
    return agentLayer(harness.spec, this.#fetcher, (line) => log.line(line))
  }

  /** A step with `inputs` has a layer of its own. The plan has seen to it that those steps come first. */
  #environmentLayers(cell: Cell, sink: PreparationSink): Layer[] {
    const { workspace, files, prepare } = cell.environment
    const inputs = prepare.flatMap((step) => (step.inputs ? [step.inputs] : []))
    const groups = [...prepare.slice(0, inputs.length).map((step) => [step]), prepare.slice(inputs.length)]
    return groups.map((steps, index) => ({
      workspace,
      files,
      part: { inputs, index },
      work: this.#prepare(cell, steps, sink),
    }))
  }

  #prepare(cell: Cell, prepare: readonly Step[], sink: PreparationSink): Layer['work'] {
    const { name, env } = cell.environment
    if (!prepare.length) return undefined
    const secrets = secretsFor(cell, 'prepare')
    const seen = Object.entries(env).filter(([, value]) => typeof value === 'string' || value.to === 'prepare')
    // With the firewall: an image made under a laxer one is not the image that this one would allow.
    const identity = [prepare, seen, cell.preparePolicy.firewall, cell.preparePolicy.routes.map(({ from }) => from)]
    return {
      identity,
      shareable: secrets.length === 0,
      run: async (start) => {
        const id = `prepare-${fingerprint([cell.id, identity], 10)}`
        const traffic = new Traffic(id, cell.preparePolicy, (event) => sink.onEvent(event, `${name} prepare`))
        this.#loaded.log.line(`Preparing the environment '${name}'`)
        const preparing = await this.#open(cell, 'prepare', traffic, start)
        try {
          await runPrepare(preparing, prepare)
        } finally {
          traffic.closed(await preparing.session.close())
          await sink.onPreparation({ id, environment: name, secrets: traffic.uses(secrets), egress: traffic.egress() })
        }
      },
    }
  }

  #open(
    cell: Cell,
    purpose: 'prepare' | 'attempt',
    { onEvent, account, like }: Observer,
    start: (network: NetworkOptions) => Promise<Sandbox>,
  ): Promise<AttemptSandbox> {
    const { plan, policies, secretStore } = this.#loaded
    const policy = policies.compile(purpose === 'prepare' ? cell.preparePolicy : cell.policy)
    const inspector = account && inspectorFor(cell, plan, account)
    return AttemptSandbox.open({
      cell,
      purpose,
      policy,
      secretStore,
      inspector,
      like,
      gateway: this.#gateway,
      start,
      onEvent,
    })
  }

  #backendOf({ sandbox }: Cell): SandboxBackend {
    return this.#backends.get(sandbox.kind) as SandboxBackend
  }
}
