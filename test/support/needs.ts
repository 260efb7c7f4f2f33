import type { TestOptions } from 'vitest'

declare module 'vitest' {
  interface TaskMeta {
    /** Why the lab could not run this test. */
    unmetNeeds?: string[]
  }
}

interface Lab {
  have: Record<string, string>
  missing: Record<string, string>
}

/** What scripts/lab/prepare.mjs got ready. Absent when vitest was started directly. */
const lab: Lab | undefined = process.env.REEVAL_LAB ? JSON.parse(process.env.REEVAL_LAB) : undefined

function whyMissing(need: string) {
  if (!lab) return 'The tests were started outside the lab. Use `npm test`.'
  if (need in lab.have) return undefined
  if (need in lab.missing) return lab.missing[need]
  const known = Object.keys({ ...lab.have, ...lab.missing }).join(', ')
  throw new Error(`The lab has no '${need}'. It has ${known}. Declare a program in scripts/lab/programs.mjs.`)
}

/** Options for `test` or `describe` that skip it, with the reason, unless the lab has all of these. */
export function needs(...names: string[]): TestOptions {
  const unmetNeeds = [...new Set(names.flatMap((name) => whyMissing(name) ?? []))]
  return unmetNeeds.length > 0 ? { skip: true, meta: { unmetNeeds } } : {}
}

export function labHas(need: string) {
  return whyMissing(need) === undefined
}

/** The value of a need. A test that did not declare it fails here, rather than reach outside the lab. */
export function required(need: string) {
  const value = lab?.have[need]
  if (value === undefined) throw new Error(`Mark this test with needs('${need}'). ${whyMissing(need)}`)
  return value
}

/** The path of a program from scripts/lab/programs.mjs. */
export const program = required

export const needsEngine = needs('engine', 'baseImage')
export const needsLabHosts = needs('engine', 'baseImage', 'labHosts')

export const IMAGES = {
  base: 'reeval-lab/base',
  bare: 'reeval-lab/bare',
  musl: 'reeval-lab/musl',
  clients: 'reeval-lab/clients',
} as const
