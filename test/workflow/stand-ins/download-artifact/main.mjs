import { mkdirSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'

const folder = resolve(process.env.GITHUB_WORKSPACE, process.env.INPUT_PATH)
mkdirSync(folder, { recursive: true })
writeFileSync(resolve(folder, 'artifact.txt'), process.env.INPUT_NAME)
