import { type Identity, ROOT } from '../layout.js'

/**
 * Does synchronous work with another user's rights and no capability. It needs no new process, so a fork bomb cannot
 * stop it. The real and saved uid stay root's, so that user cannot signal or trace the supervisor meanwhile.
 * All threads change together, which is why the supervisor makes no asynchronous file call.
 */
export function actAs<T>({ uid, gid }: Identity, work: () => T): T {
  try {
    process.setegid?.(gid)
    process.seteuid?.(uid)
    return work()
  } finally {
    process.seteuid?.(ROOT.uid)
    process.setegid?.(ROOT.gid)
  }
}
