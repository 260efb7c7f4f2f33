import { readFileSync } from 'node:fs'
import { keyOf } from '../host-files/layer-reader.js'
import type { DockerSpec } from '../sandbox.js'
import type { DockerImage } from './images.js'

export type NamedImage = Pick<DockerImage, 'key' | 'recipe' | 'spec'>

/** Of the user's own image, with the options as they were written. */
export function recipeOf(base: string, { user, workdir, inherit }: DockerSpec): string {
  return keyOf(base, user, workdir, inherit)
}

/** Gives each image that is made on top of another its key and its recipe. */
export class ImageNames {
  readonly #supervisor: string
  /** The supervisor leaves accounts and the baseline in an image, so another version of it needs other images. */
  #format: string | undefined

  constructor(supervisor: string) {
    this.#supervisor = supervisor
  }

  /** `added` is plain data that says what the layer adds. */
  over({ key, recipe, spec }: NamedImage, ...added: unknown[]): Omit<NamedImage, 'spec'> {
    this.#format ??= keyOf(readFileSync(this.#supervisor, 'latin1'))
    return {
      key: keyOf(this.#format, key, spec.user, spec.workdir, ...added),
      recipe: keyOf(this.#format, recipe, ...added),
    }
  }
}
