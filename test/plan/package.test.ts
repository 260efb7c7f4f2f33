import { cpSync, existsSync, readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import manifest from '../../package.json'
import { createProject, IMAGES, needs, program, REPOSITORY, runProcess } from '../support'

const INSTALLED = 'node_modules/reeval-action'

async function sh(project, script, env = {}) {
  // Offline, with an empty cache: the package must need nothing else.
  const npm = { npm_config_offline: 'true', npm_config_audit: 'false', npm_config_update_notifier: 'false' }
  const result = await runProcess(project, ['sh', '-ec', script], { env: { ...npm, ...env } })
  expect(result.exitCode, result.output).toBe(0)
  return result.stdout
}

describe.concurrent(
  'the package, installed outside the checkout',
  needs('engine', 'baseImage', 'node20', 'node24'),
  () => {
    const origin = createProject()
    const SOURCES = {
      'npm pack': `${origin.dir}/${manifest.name}-${manifest.version}.tgz`,
      'a git URL': `git+file://${origin.dir}`,
    }

    // A copy, so that git has the dist/ under test even before that is committed.
    beforeAll(async () => {
      for (const name of [
        'package.json',
        'package-lock.json',
        '.npmrc',
        '.gitignore',
        'src/entry.ts',
        ...manifest.files.filter((name) => !name.startsWith('!')),
      ])
        cpSync(`${REPOSITORY}/${name}`, origin.path(name), { recursive: true })
      origin.write({ 'examples/quickstart/.reeval/runs/1/run.json': '{}' })
      await sh(origin, 'git init -q; git add -A; git -c user.name=t -c user.email=t@t.test commit -qm t; npm pack')
    })

    test.each(
      Object.keys(SOURCES).flatMap((source) => [
        [source, 'node20'],
        [source, 'node24'],
      ]),
    )('from %s, on %s, runs the quickstart', async (source, node) => {
      const project = createProject({ 'package.json': '{ "private": true }' })
      const env = { PATH: `${dirname(program(node))}:${process.env.PATH}`, QUICKSTART_IMAGE: IMAGES.base }
      await sh(project, `npm install --save-dev '${SOURCES[source]}'`, env)
      expect(readdirSync(project.path('node_modules')).filter((name) => !name.startsWith('.'))).toEqual([
        'reeval-action',
      ])
      for (const stray of ['src', 'examples/quickstart/.reeval'])
        expect(existsSync(project.path(`${INSTALLED}/${stray}`)), stray).toBe(false)

      const printed = await sh(
        project,
        `node --version
       node_modules/.bin/reeval init
       node -p "'library: ' + typeof require('reeval-action').defineEnvironment"
       node ${INSTALLED}/examples/quickstart/start.mjs`,
        env,
      )
      expect(printed).toMatch(node === 'node20' ? /^v20\.19\./ : /^v24\./)
      for (const text of ['wrote  .github/workflows/evals-pr.yml', 'library: function', 'Evals passed: 3 passed'])
        expect(printed).toContain(text)
    })
  },
)
