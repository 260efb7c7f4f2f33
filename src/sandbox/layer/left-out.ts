import { posix } from 'node:path'
import picomatch from 'picomatch'
import { orUndefined, readRegularFile } from '../workspace/regular-file.js'
import type { Found } from '../workspace/walk.js'

/** Our own records are among them, since they hold earlier attempts' solutions. */
const ALWAYS = /^(\.git|\.reeval|gha-creds-.*\.json|\.git-credentials|\.netrc|\.pypirc)$/
const DOTENV = /^\.env(\..+)?$/
const DOTENV_TEMPLATE = /\.(example|sample|template|dist)$/
/** A token that is written out. One that names a variable, as `${NPM_TOKEN}` does, is how a placeholder gets in. */
const NPM_TOKEN = /^[^#;\n]*\b_(authToken|auth|password)[ \t]*=(?![ \t]*["']?\$\{)[ \t]*\S/im

/** What stays on the host, whichever folder it is found in. */
export function isNeverCopied(root: string, { path, kind }: Found): boolean {
  const name = posix.basename(path)
  if (ALWAYS.test(name)) return true
  if (kind !== 'file') return false
  if (DOTENV.test(name)) return !DOTENV_TEMPLATE.test(name)
  if (name !== '.npmrc') return false
  const text = orUndefined(() => readRegularFile(`${root}/${path}`, 1024 * 1024).toString())
  return text === undefined || NPM_TOKEN.test(text)
}

/** `workspace.exclude`. As in .gitignore, a glob with no slash in it matches at any depth. */
export class Exclusions {
  readonly #matchers: ReadonlyMap<string, (path: string) => boolean>
  readonly #used = new Set<string>()

  constructor(globs: readonly string[]) {
    this.#matchers = new Map(globs.map((glob) => [glob, matcherOf(glob)]))
  }

  /** The globs that have matched nothing so far. */
  get unused(): string[] {
    return [...this.#matchers.keys()].filter((glob) => !this.#used.has(glob))
  }

  has(path: string): boolean {
    const matching = [...this.#matchers].filter(([, matches]) => matches(path))
    for (const [glob] of matching) this.#used.add(glob)
    return matching.length > 0
  }
}

function matcherOf(written: string): (path: string) => boolean {
  // Paths as macOS spells them, and as people type them, differ in how accents are composed.
  const glob = written.trim().normalize().replace(/\/+$/, '')
  const anchored = glob.includes('/') ? glob.replace(/^\.?\//, '') : `**/${glob}`
  const matches = picomatch(anchored || '**', { dot: true, nonegate: true })
  return (path) => matches(path.normalize())
}
