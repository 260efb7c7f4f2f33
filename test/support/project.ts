import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { temporaryFolder } from './cleanup'

export type Files = Record<string, string | Uint8Array>
export type Project = ReturnType<typeof createProject>

export const REPOSITORY = resolve(import.meta.dirname, '../..')

/** A user's repository that holds these files and nothing else: no package.json, no node_modules. */
export function createProject(files: Files = {}) {
  const root = temporaryFolder('project')
  const dir = join(root, 'repository')
  const home = join(root, 'home')
  for (const folder of [dir, home]) mkdirSync(folder)

  const project = {
    /** Holds `dir`, `home` and the runner's files. */
    root,
    dir,
    home,
    path: (name: string) => resolve(dir, name),
    read: (name: string) => readFileSync(resolve(dir, name), 'utf8'),
    write(more: Files) {
      for (const [name, content] of Object.entries(more)) {
        mkdirSync(dirname(project.path(name)), { recursive: true })
        writeFileSync(project.path(name), content)
      }
    },
  }
  project.write(files)
  return project
}

export function filesUnder(folder: string) {
  if (!existsSync(folder)) return []
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
}

/** The text of every file under a folder, by its relative path. */
export function readFolder(folder: string) {
  return Object.fromEntries(filesUnder(folder).map((file) => [relative(folder, file), readFileSync(file, 'utf8')]))
}
