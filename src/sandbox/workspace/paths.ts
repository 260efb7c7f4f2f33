import { posix } from 'node:path'

export interface Places {
  readonly workspace: string
  readonly home: string
}

/** A path is relative to the workspace, absolute, or starts with `~/`. */
export function resolvePath({ workspace, home }: Places, path: string): string {
  return path === '~' || path.startsWith('~/')
    ? posix.resolve(home, `./${path.slice(1)}`)
    : posix.resolve(workspace, path)
}

/** A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
}

/** The folders above a path, nearest first. For a relative path the last is ''. */
export function ancestorsOf(path: string): string[] {
  const found: string[] = []
  for (let at = path.lastIndexOf('/'); at > 0; at = path.lastIndexOf('/', at - 1)) found.push(path.slice(0, at))
  return [...found, path.startsWith('/') ? '/' : '']
}
