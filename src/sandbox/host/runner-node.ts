import { basename } from 'node:path'

export interface RunnerNode {
  readonly node: string
  /** Under the names by which they are asked for, which may be links. The loader is among them. */
  readonly libraries: string[]
  /** The loader's file name. A static build has none. */
  readonly loader?: string
}

/** The files that this process's Node needs in order to run on Linux. */
export function runnerNode(): RunnerNode {
  // The report would otherwise look up a name for each open socket.
  const report = Object.assign(process.report, { excludeNetwork: true })
  const { sharedObjects } = report.getReport() as { sharedObjects: string[] }
  const libraries = sharedObjects.filter((path) => path.startsWith('/'))
  const loader = libraries.map((path) => basename(path)).find((name) => /^ld-(linux|musl)/.test(name))
  return { node: process.execPath, libraries, loader }
}
