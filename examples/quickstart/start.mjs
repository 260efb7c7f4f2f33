// Starts the mock API, runs the evals against it, and prints the job summary.
// With --api-only, it leaves the API running for a later step of a workflow.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { startMockApi } from './mock-api.mjs'

const here = import.meta.dirname
const mode = process.argv[2]

if (mode === '--api-only') {
  const api = spawn(process.execPath, [import.meta.filename, '--serve'], {
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })
  const [env] = await once(api, 'message')
  console.log(`::add-mask::${env.PAY_TEST_KEY}`)
  appendFileSync(
    process.env.GITHUB_ENV,
    Object.entries(env)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  )
  api.disconnect()
  api.unref()
} else {
  const scratch = mkdtempSync(join(tmpdir(), 'quickstart-'))
  process.on('exit', () => rmSync(scratch, { recursive: true }))
  const { env } = await startMockApi(scratch)
  if (mode === '--serve') process.send(env)
  else process.exit(await runEvals(env))
}

async function runEvals(env) {
  const out = join('.reeval', 'runs', new Date().toISOString().replace(/\D/g, ''))
  const command = [join(here, '../../dist/reeval.js'), 'run', '-v', '--out', out]
  const run = spawn(process.execPath, command, { cwd: here, env: { ...process.env, ...env }, stdio: 'inherit' })
  const [exitCode] = await once(run, 'exit')
  const summary = join(here, out, 'summary.md')
  if (existsSync(summary))
    console.log(`\nThe job summary, as a workflow would show it:\n\n${readFileSync(summary, 'utf8')}`)
  return exitCode ?? 1
}
