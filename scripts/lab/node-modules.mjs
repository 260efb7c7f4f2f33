import { existsSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { capture } from './commands.mjs'
import { timed } from './terminal.mjs'

export const REPOSITORY = resolve(import.meta.dirname, '../..')

/** Runs `npm ci` unless every package that the project names is already there in its locked version. */
export async function ensureNodeModules() {
  const locked = readJson('package-lock.json').packages
  const names = Object.keys({ ...locked[''].dependencies, ...locked[''].devDependencies })
  const isCurrent = (folder) => readJson(join(folder, 'package.json'))?.version === locked[folder].version
  if (names.every((name) => isCurrent(`node_modules/${name}`))) return
  await timed('installing npm packages', () => capture(['npm', 'ci', '--include=dev', '--prefix', REPOSITORY]))
}

function readJson(name) {
  const file = join(REPOSITORY, name)
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined
}
