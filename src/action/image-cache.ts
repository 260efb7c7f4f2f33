import { mkdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Caller } from '../run/process/caller.js'
import { once } from '../sandbox/host-files/host-files.js'
import type { CacheEntry, ImageCache } from '../sandbox/sandbox.js'
import { TEMP } from './runner.js'
import { warn } from './step.js'

type Library = typeof import('@actions/cache')

/** The library finds an entry only under the path that it was saved from, so this is the same in every job. */
const FOLDER = join(TEMP, 'reeval-images')
const UNUSABLE = 'A cached image could not be used, so it is made again'

// Under containerd's store, a pulled image has the same id on every processor.
const nameOf = ({ recipe, key }: CacheEntry): string => `reeval-image-${process.arch}-${recipe}-${key}`
const fileOf = (recipe: string): string => join(FOLDER, `${recipe}.tar`)
const remove = (recipe: string): Promise<void> => rm(fileOf(recipe), { force: true }).catch(() => {})

/** Keeps images in the Actions cache. */
export function imageCache(caller: Caller): ImageCache {
  /** The name of the entry that each recipe's file holds. Undefined also once the file has been used. */
  const downloads = new Map<string, Promise<string | undefined>>()

  async function tolerating<T>(failure: string, use: (library: Library) => Promise<T>): Promise<T | undefined> {
    try {
      const library = await import('@actions/cache')
      if (!library.isFeatureAvailable()) return undefined
      await mkdir(FOLDER, { recursive: true })
      return await use(library)
    } catch (thrown) {
      return void warn(caller, failure, thrown)
    }
  }

  /** The service takes a name as the start of one, and answers with the newest such entry. */
  function download(entry: CacheEntry): Promise<string | undefined> {
    return tolerating(UNUSABLE, ({ restoreCache }) =>
      restoreCache([fileOf(entry.recipe)], nameOf(entry), [nameOf(entry)]),
    )
  }

  return {
    async downloadAhead(recipe) {
      return (await once(downloads, recipe, () => download({ recipe, key: '' }))) !== undefined
    },
    async restore(entry, load) {
      const ahead = downloads.get(entry.recipe)
      // A later download would write over the file that is being loaded or saved.
      downloads.set(entry.recipe, Promise.resolve(undefined))
      const isFound = (await ahead) === nameOf(entry) || (await download(entry)) === nameOf(entry)
      const isLoaded = isFound && (await tolerating(UNUSABLE, () => load(fileOf(entry.recipe)).then(() => true)))
      await remove(entry.recipe)
      return isLoaded === true
    },
    async save(entry, write) {
      await tolerating('An image was not cached', async ({ saveCache }) => {
        await write(fileOf(entry.recipe))
        await saveCache([fileOf(entry.recipe)], nameOf(entry))
      })
      await remove(entry.recipe)
    },
    close() {
      for (const [recipe, downloaded] of downloads) void downloaded.then(() => remove(recipe))
    },
  }
}
