import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { readFolder } from './project'

/** The folders of the runs that were made in a working directory without `--out`. */
export function defaultRunFolders(workingDirectory: string) {
  const runs = join(workingDirectory, '.reeval/runs')
  if (!existsSync(runs)) return []
  return readdirSync(runs, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(runs, entry.name))
}

/** A run's records, read when asked for. Where they are absent, the error shows what the run printed. */
export class Records {
  readonly #folder: string | undefined
  readonly #printed: string

  constructor(folder: string | undefined, printed: string) {
    this.#folder = folder
    this.#printed = printed
  }

  get runDir() {
    if (!this.#folder) throw new Error(`The run left no records. It printed:\n${this.#printed}`)
    return this.#folder
  }

  get run() {
    return JSON.parse(this.readRecord('run.json'))
  }

  get events() {
    const lines = this.readRecord('events.jsonl').split('\n').filter(Boolean)
    return lines.map((line) => JSON.parse(line))
  }

  get summary() {
    return this.readRecord('summary.md')
  }

  /** The text of every record, by its path, for asserting that a key is in none. */
  get files() {
    return readFolder(this.runDir)
  }

  readRecord(name: string) {
    const file = join(this.runDir, name)
    if (!existsSync(file)) throw new Error(`The run left no ${name}. It printed:\n${this.#printed}`)
    return readFileSync(file, 'utf8')
  }
}
