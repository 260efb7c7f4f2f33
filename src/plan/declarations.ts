import type { Level } from '../authoring/registry.js'

/** What the user's files declare, unchecked and without the bodies. */
export interface Declarations {
  readonly config?: { readonly file: string; readonly value: unknown }
  readonly evals: readonly { readonly file: string; readonly levels: readonly Level[]; readonly judged: boolean }[]
}

export function nameOf(levels: readonly Level[]): string {
  return levels.map(({ name }) => String(name)).join(' › ')
}
