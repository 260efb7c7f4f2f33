import { realpathSync } from 'node:fs'
import { closest } from 'fastest-levenshtein'
import { createJiti } from 'jiti/static'
import * as authoring from '../authoring/index.js'
import { collect, type Declared } from '../authoring/registry.js'
import { messageOf, UsageError } from '../failure/failure.js'
import { type Declarations, nameOf } from './declarations.js'
import { EVAL_SUFFIX, type Project } from './project.js'
import { formatSite, siteOf } from './site.js'

/** jiti gives `undefined` for a misspelt import, which could quietly drop an option such as `firewall`. */
const library = new Proxy(
  { ...authoring, __esModule: true },
  {
    get(target, key) {
      if (key in target || typeof key === 'symbol' || key === 'then' || key === 'default')
        return Reflect.get(target, key)
      throw new Error(`'reeval-action' has no export '${key}'. Did you mean '${closest(key, Object.keys(authoring))}'?`)
    },
  },
)

/** Runs the user's files, each once. It belongs in a worker thread. */
export class Loader {
  readonly #project: Project
  readonly #ours: string
  readonly #jiti: ReturnType<typeof createJiti>
  /** By real path. */
  readonly #evals = new Map<string, Declared[]>()

  constructor(project: Project, ours: string) {
    this.#project = project
    this.#ours = ours
    // No cache on disk: its default place, under /tmp, is open to other users of the machine.
    const options = { virtualModules: { 'reeval-action': library }, fsCache: false, tsconfigPaths: true }
    this.#jiti = createJiti(`${project.root}/`, options)
  }

  async declarations(): Promise<Declarations> {
    const { config, evalFiles } = this.#project
    const exported = config && { file: config, value: ((await this.#import(config)) as { default?: unknown }).default }
    for (const file of evalFiles) await this.#load(file)
    const evals = evalFiles.flatMap((file) =>
      this.#of(file).map(({ levels, source }) => ({ file, levels, judged: /\bjudge\b/.test(source) })),
    )
    return cloneable({ config: exported || undefined, evals }, new Map()) as Declarations
  }

  async body(file: string, name: string): Promise<Declared['body']> {
    // The config may set things up for the eval files, as it did when the plan was made.
    if (this.#project.config) await this.#import(this.#project.config)
    await this.#load(file)
    const found = this.#of(file).find(({ levels }) => nameOf(levels) === name)
    if (found) return found.body
    throw new Error(
      'This eval was gone when its file loaded again. Its name must not depend on chance, the time or other eval files.',
    )
  }

  #of(file: string): Declared[] {
    const key = realpathSync(file)
    const evals = this.#evals.get(key) ?? []
    this.#evals.set(key, evals)
    return evals
  }

  async #load(file: string): Promise<void> {
    for (const declared of await collect(() => this.#import(file))) {
      // An eval file that another one imports keeps its own evals.
      const writtenIn = declared.levels[0]?.site.file ?? file
      this.#of(writtenIn.endsWith(EVAL_SUFFIX) ? writtenIn : file).push(declared)
    }
  }

  async #import(file: string): Promise<unknown> {
    try {
      return await this.#jiti.import(file)
    } catch (thrown) {
      throw new UsageError(this.#explain(thrown, file))
    }
  }

  #explain(thrown: unknown, file: string): string {
    const message = messageOf(thrown)
    const [, cause, where, line] = /^ParseError: (.*?)\s*\n\s*(.+):(\d+):\d+$/s.exec(message) ?? []
    if (where) return `${formatSite({ file: where, line: Number(line) })}  Syntax error: ${cause}`
    const site = formatSite(siteOf(thrown, this.#ours) ?? { file, line: 1 })
    const missing = /^Cannot find (?:module|package) '[^']*'/.exec(message)?.[0]
    if (missing) return `${site}  ${missing}. Check its path, or install the project's dependencies first.`
    return `${site}  ${message}`
  }
}

/** A copy that can cross threads. What was shared stays shared, and a function becomes a note that it was one. */
function cloneable(value: unknown, seen: Map<object, unknown>): unknown {
  if (typeof value === 'function') return { reeval: 'function', options: value.name }
  if (typeof value !== 'object' || value === null) return typeof value === 'symbol' ? null : value
  if (value instanceof Promise) return { reeval: 'promise' }
  if (seen.has(value)) return seen.get(value)
  // A Map or a Set must stay one, or it would pass for an empty object.
  if (value instanceof Map || value instanceof Set) return new Set()
  const copy = (Array.isArray(value) ? [] : {}) as Record<string, unknown>
  seen.set(value, copy)
  for (const [key, item] of Object.entries(value)) copy[key] = cloneable(item, seen)
  return copy
}
