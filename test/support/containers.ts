import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { promisify } from 'node:util'
import { afterThisFile } from './cleanup'
import { labHas, required } from './needs'
import { filesUnder, type Project } from './project'
import { defaultRunFolders } from './records'

const RUN_LABEL = 'reeval.run'

/** Runs the docker client against the lab's engine, and returns what it prints. */
export async function dockerCli(...args: string[]) {
  const { stdout } = await promisify(execFile)('docker', ['--host', required('engine'), ...args], {
    maxBuffer: 2 ** 26,
  })
  return stdout.trim()
}

/** Removes the images with this `NAME=VALUE` label, and so all that were made on them too. */
export async function removeImagesLabelled(label: string) {
  const tags = await dockerCli('images', '--filter', `label=${label}`, '--format', '{{.Repository}}:{{.Tag}}')
  for (const tag of tags.split('\n').filter((tag) => tag && !tag.includes('<none>'))) await dockerCli('rmi', tag)
}

/** The ids of a project's runs. One that is live or was killed may have only its folder to tell of it. */
function runIdsOf(project: Project): string[] {
  const fromFolders = defaultRunFolders(project.dir).map((folder) => basename(folder))
  const fromRecords = filesUnder(project.root)
    .filter((file) => basename(file) === 'run.json')
    .map(idInRecord)
  return [...new Set([...fromFolders, ...fromRecords])]
}

function idInRecord(file: string): string {
  try {
    return JSON.parse(readFileSync(file, 'utf8')).id
  } catch {
    // Tests of bad input write broken records on purpose.
    return basename(dirname(file))
  }
}

/** The ids of the containers, running or not, of this project's runs. Other tests share the engine. */
export async function containersOf(project: Project) {
  const ids: string[] = []
  for (const runId of runIdsOf(project)) {
    const listed = await dockerCli('ps', '--all', '--quiet', '--filter', `label=${RUN_LABEL}=${runId}`)
    ids.push(...listed.split('\n').filter(Boolean))
  }
  return ids
}

const watched = new WeakSet<Project>()

/** Tests kill runs on purpose, and their containers must not pile up in the engine. */
export function removeContainersAfterwards(project: Project) {
  if (!labHas('engine') || watched.has(project)) return
  watched.add(project)
  afterThisFile(async () => {
    const ids = await containersOf(project)
    // Another run's sweep may get to them first.
    if (ids.length > 0) await dockerCli('rm', '--force', ...ids).catch(() => {})
  })
}

/** A filter from a saved image to all its bytes. An engine with containerd's image store compresses the layers. */
export const UNPACK_IMAGE = "tar -x --to-command='gzip -dcf'"

/**
 * The source of a function for an eval file, which gives the id of its attempt's container. Not every engine shows
 * that inside the container, so it leaves a mark there, and looks for it in those of its own process.
 */
export const CONTAINER_OF = `(async (c) => {
  const { spawnSync } = await import('node:child_process')
  const mark = '/tmp/' + crypto.randomUUID()
  await c.writeFile(mark, '')
  const listed = String(spawnSync('docker', ['ps', '--format', '{{.ID}} {{.Label "reeval.owner"}}']).stdout).split('\\n')
  const own = listed.filter((line) => line.split(/\\W/).includes(String(process.pid))).map((line) => line.split(' ')[0])
  return own.find((id) => spawnSync('docker', ['cp', id + ':' + mark, '-']).status === 0)
})`
