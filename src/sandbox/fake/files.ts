import { join } from 'node:path'
import { HOME, WORKSPACE } from '../layout.js'
import { Files, type Rights, realPathOf } from '../workspace/files.js'
import { isWithin, type Places } from '../workspace/paths.js'

/** A fake sandbox's files. Our own calls stay inside them, though its commands need not. */
export class FakeFiles extends Files {
  readonly places: Places
  readonly rights: Rights

  constructor(root: string) {
    const real = realPathOf(root)
    const places = { workspace: join(real, 'workspace'), home: join(real, 'home') }
    const rights: Rights = {
      act: (work) => work(),
      permits: (path) => isWithin(places.workspace, path) || isWithin(places.home, path),
    }
    super(places, rights)
    this.places = places
    this.rights = rights
  }

  /** So that an eval which names a container's folders also runs here. */
  translate(path: string): string {
    if (isWithin(WORKSPACE, path)) return this.places.workspace + path.slice(WORKSPACE.length)
    return isWithin(HOME, path) ? this.places.home + path.slice(HOME.length) : path
  }
}
