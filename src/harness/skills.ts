import { basename } from 'node:path'
import type { Layer } from '../sandbox/sandbox.js'
import { CLIS } from './clis/index.js'
import type { HarnessSpec } from './spec.js'

/** The folder that several agents have agreed on. */
const SHARED_FOLDER = '~/.agents/skills'

/** They go into the home, so that they stay out of the diff. */
export function skillsLayer(harness: HarnessSpec | undefined, skills: readonly string[]): Layer {
  const folder = !harness || harness.kind === 'command' ? SHARED_FOLDER : CLIS[harness.kind].skills
  return { files: skills.map((from) => ({ from, dest: `${folder}/${basename(from)}` })) }
}
