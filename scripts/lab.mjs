import { canInstallPackages } from './lab/debian.mjs'
import { acquirePrivateEngine } from './lab/engine.mjs'
import { describeMissing, prepareLab, runInLab } from './lab/prepare.mjs'
import { stopPrivateEngine } from './lab/private-engine.mjs'
import { main, say, shout } from './lab/terminal.mjs'

const USAGE = `Usage: node scripts/lab.mjs COMMAND

  up         Leave a private Docker engine running, with the lab's images (root on Debian or Ubuntu)
  run CMD…   Run a command with the lab's engine and network
  down       Stop the private engine, whoever is using it. Its images are kept.`

async function up() {
  if (!canInstallPackages) {
    throw new Error("A private engine takes root on Debian or Ubuntu. With an engine of your own, 'run' needs no 'up'.")
  }
  const engine = await acquirePrivateEngine({ keepUp: true })
  const { missing } = await prepareLab(engine)
  say(`up. DOCKER_HOST=${engine.host}`)
  return reportMissing(missing) ? 1 : 0
}

async function run(command) {
  const { exitCode, missing } = await runInLab(command)
  reportMissing(missing)
  return exitCode
}

function reportMissing(missing) {
  const lines = describeMissing(missing)
  if (lines.length > 0) shout(lines)
  return lines.length > 0
}

await main(async () => {
  const [verb, ...command] = process.argv.slice(2)
  if (verb === 'up') return up()
  if (verb === 'run' && command.length > 0) return run(command)
  if (verb === 'down') return stopPrivateEngine()
  console.error(USAGE)
  return 2
})
