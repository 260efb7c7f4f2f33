import { readFileSync } from 'node:fs'
import { relative, sep } from 'node:path'
import dockerignore from '@balena/dockerignore'
import { copyOf, type Item } from '../layer/items.js'
import { orUndefined } from '../workspace/regular-file.js'
import { archiveOf } from './archive.js'
import { type Engine, runClient } from './engine.js'
import { IMAGE_LABEL } from './images.js'

export interface BuildContext {
  readonly items: Item[]
  /** The Dockerfile's path among the items. */
  readonly file: string
}

/** What .dockerignore leaves, less credential files. We send it ourselves, so that the key covers just what is sent. */
export function contextOf(dockerfile: string, context: string): BuildContext {
  const read = (path: string): string | undefined => orUndefined(() => new TextDecoder().decode(readFileSync(path)))
  const rules = read(`${dockerfile}.dockerignore`) ?? read(`${context}/.dockerignore`) ?? ''
  const ignored = dockerignore({ ignorecase: false }).add(rules)
  // With an exception among the rules, something may yet be wanted from inside an ignored folder.
  const hasExceptions = /^\s*!/m.test(rules)
  const found = copyOf(context, '', ({ path, kind }) => !(hasExceptions && kind === 'folder') && ignored.ignores(path))
  const inside = relative(context, dockerfile).replaceAll(sep, '/')
  const file = inside.startsWith('../') ? '.reeval.Dockerfile' : inside
  const items = found.slice(1).filter(({ path }) => path !== `/${file}` && !ignored.ignores(path.slice(1)))
  return { items: [...items, ...copyOf(dockerfile, `/${file}`)], file }
}

export async function build(
  engine: Engine,
  { items, file }: BuildContext,
  tag: string,
  signal: AbortSignal,
): Promise<void> {
  await runClient(engine, ['build', '--force-rm', '--label', IMAGE_LABEL, '--tag', tag, '--file', file, '-'], {
    doing: `build ${file}`,
    quiet: { signal, input: archiveOf(items) },
  })
}
