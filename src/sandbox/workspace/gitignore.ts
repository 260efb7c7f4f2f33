import ignore, { type Ignore } from 'ignore'
import { ancestorsOf } from './paths.js'
import { orUndefined, readRegularFile } from './regular-file.js'
import type { Found } from './walk.js'

export function readGitignore(root: string, folder: string): string | undefined {
  return orUndefined(() => readRegularFile(`${root}/${folder}/.gitignore`, 1024 * 1024).toString())
}

/** Says what a tree's .gitignore files list. Ask in the order of a walk that does not enter ignored folders. */
export function gitignored(rulesIn: (folder: string) => string | undefined): (found: Found) => boolean {
  const matchers = new Map<string, Ignore | undefined>()
  const matcherOf = (folder: string): Ignore | undefined => {
    if (!matchers.has(folder)) {
      const rules = rulesIn(folder)
      matchers.set(folder, rules ? ignore({ ignorecase: false, allowRelativePaths: true }).add(rules) : undefined)
    }
    return matchers.get(folder)
  }

  return ({ path, kind }) => {
    let kept = false
    // The nearest file that speaks of a path decides.
    for (const folder of ancestorsOf(path)) {
      const matcher = matcherOf(folder)
      if (!matcher) continue
      const relative = path.slice(folder ? folder.length + 1 : 0) + (kind === 'folder' ? '/' : '')
      const { ignored, unignored } = matcher.test(relative)
      if (ignored && !kept) return true
      // Or this file would go on ignoring all that is inside a folder which a nearer one took back.
      if (ignored && kind === 'folder') matcher.add(`!/${relative.replace(/[\\*?[]/g, '\\$&')}`)
      kept ||= unignored
    }
    return false
  }
}
