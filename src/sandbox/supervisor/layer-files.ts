import { lchownSync, lstatSync, mkdirSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import type { FileWrite } from '../workspace/files.js'
import { isWithin, resolvePath } from '../workspace/paths.js'
import { orUndefined, writeRegularFile } from '../workspace/regular-file.js'
import type { Account } from './account.js'

const IF_THERE = { throwIfNoEntry: false }

const isFolder = (path: string): boolean => orUndefined(() => statSync(path, IF_THERE)?.isDirectory()) === true

/**
 * Writes a layer's files over the image's, before any command has run. Those in the workspace and the home become the
 * agent's, and the rest root's.
 */
export function addLayerFiles(account: Account, writes: readonly FileWrite[]): void {
  const { workspace, home, agent } = account
  const create = (path: string, write: () => void): void => {
    makeFolder(dirname(path))
    if (lstatSync(path, IF_THERE)) rmSync(path, { recursive: true, force: true })
    write()
    if (isWithin(workspace, path) || isWithin(home, path)) lchownSync(path, agent.uid, agent.gid)
  }
  // A folder that is there stays as it is, also where it is a link, as /bin may be.
  const makeFolder = (path: string): void => {
    if (!isFolder(path)) create(path, () => mkdirSync(path))
  }

  for (const { kind, data, ...given } of writes) {
    const path = resolvePath(account, given.path)
    const options = { append: kind === 'more', mode: kind === 'executable' ? 0o755 : 0o644 }
    const write = (): void => writeRegularFile(path, Buffer.from(data, 'base64'), options)
    if (kind === 'folder') makeFolder(path)
    else if ((isWithin(path, workspace) || isWithin(path, home)) && isFolder(path)) {
      throw new Error(`\`files\` has a file at '${given.path}', which is a folder. Add the file's name`)
    } else if (kind === 'link') create(path, () => symlinkSync(data, path))
    else if (kind === 'more') write()
    else create(path, write)
  }
}
