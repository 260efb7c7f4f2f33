import { realPathOf } from '../workspace/files.js'
import { type Places, resolvePath } from '../workspace/paths.js'
import { orUndefined } from '../workspace/regular-file.js'
import { type Additions, readIfThere } from './additions.js'

/** The bundles that `trust` names. They are looked for before each command, since any may install an SDK. */
export class TrustGlobs {
  readonly #unmatched: Set<string>

  constructor(
    private readonly globs: readonly string[],
    private readonly places: Places,
    private readonly additions: Additions,
    private readonly permits: (realPath: string) => boolean,
  ) {
    this.#unmatched = new Set(globs)
  }

  async extend(extra: string): Promise<void> {
    if (this.globs.length === 0) return
    const { globSync } = await import(/* webpackMode: "eager" */ 'tinyglobby')
    for (const glob of this.globs) {
      const options = { absolute: true, dot: true, expandDirectories: false, followSymbolicLinks: false }
      // Links to files count, and would be dropped by `onlyFiles`.
      const pattern = resolvePath(this.places, glob).slice(1)
      const found = globSync(pattern, { ...options, cwd: '/', onlyFiles: false, ignore: ['proc/**', 'sys/**'] })
      for (const path of found.map(realPathOf)) {
        // The agent may have planted a link. Whatever that leads to, only a file of certificates gets one more.
        if (!this.permits(path) || !readIfThere(path)?.includes('-----BEGIN CERTIFICATE-----')) continue
        this.#unmatched.delete(glob)
        if (extra) orUndefined(() => this.additions.append(path, extra))
      }
    }
  }

  get remarks(): string[] {
    return [...this.#unmatched].map((glob) => `trust has '${glob}', which matched no PEM bundle in the sandbox.`)
  }
}
