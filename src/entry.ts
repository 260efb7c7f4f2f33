// One bundle serves every way in. Each loads only its own chunks, and is told where dist/ is.
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'

type Main = (dist: string) => void | Promise<void>

function entry(load: () => Promise<{ main: Main }>): (url: string) => Promise<void> {
  return async (url) => (await load()).main(dirname(fileURLToPath(url)))
}

export const cli = entry(() => import('./cli/main.js'))
export const action = entry(() => import('./action/main.js'))
export const post = entry(() => import('./action/post.js'))
export const worker = entry(() => import('./run/thread/main.js'))
