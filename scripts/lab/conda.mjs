import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { capture, findCommand } from './commands.mjs'
import { contentKey, labFolder, withLock } from './home.mjs'
import { timed } from './terminal.mjs'

export function micromambaCreate(prefix, spec) {
  return ['micromamba', 'create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', spec]
}

/** Installs a conda-forge package (`nodejs=24`) in a folder of its own in the lab's cache, and returns that folder. */
export function condaPrefix(spec) {
  const prefix = join(labFolder('conda'), contentKey(spec))
  const complete = join(prefix, '.complete')
  // One lock for all of them, since they share micromamba's package cache.
  return withLock('conda', async () => {
    if (existsSync(complete)) return prefix
    if (!findCommand('micromamba')) throw new Error(`${spec} comes from conda-forge, and micromamba is not on PATH.`)
    rmSync(prefix, { recursive: true, force: true })
    await timed(`installing ${spec} from conda-forge`, () => capture(micromambaCreate(prefix, spec)))
    writeFileSync(complete, '')
    return prefix
  })
}
