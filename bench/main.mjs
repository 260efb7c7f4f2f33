// `npm run bench [PART…]` measures dist/ beside its peers, in the lab and on Node 24, and prints the ratios.
import { cpus } from 'node:os'
import { ensureNodeModules, REPOSITORY } from '../scripts/lab/node-modules.mjs'
import { runInLab } from '../scripts/lab/prepare.mjs'
import { PROGRAMS } from '../scripts/lab/programs.mjs'
import { main, say } from '../scripts/lab/terminal.mjs'

const measuring = (file) => async () => (await import(file)).measure()
const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 3 })

function lineOf({ measure, ours, peer, peerName, unit, ratio, target }) {
  const bound = Number(/[\d.]+/.exec(target ?? '')?.[0])
  const isMet = target?.startsWith('≥') ? ratio >= bound : ratio <= bound
  const verdict = target ? `${target}${isMet ? '' : ', **missed**'}` : ''
  return `| ${[measure, `${figure(ours)} ${unit}`, `${figure(peer)} ${unit}, ${peerName}`, ratio.toFixed(2), verdict].join(' | ')} |`
}

async function measureAll(wanted) {
  const { support } = await import('./comparing.mjs')
  const parts = {
    ...(await import('./attempts.mjs')).PARTS,
    gateway: measuring('./gateway/index.mjs'),
    clients: measuring('./clients.mjs'),
    policy: measuring('./policy.mjs'),
    scale: measuring('./scale.mjs'),
  }
  const unknown = wanted.find((name) => !(name in parts))
  if (unknown) throw new Error(`There is no part '${unknown}'. There are ${Object.keys(parts).join(', ')}.`)

  const engine = await support.dockerCli('version', '--format', '{{.Server.Version}}')
  const lines = [`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, Docker ${engine}`, '']
  lines.push('| Measure | Ours | Against | Ratio | Target |', '|---|--:|---|--:|---|')
  for (const name of wanted.length ? wanted : Object.keys(parts)) {
    say(`measuring ${name}…`)
    const rows = await parts[name]().finally(support.cleanUp)
    lines.push(...[rows].flat().map(lineOf))
  }
  console.log(lines.join('\n'))
  return 0
}

await main(async () => {
  const wanted = process.argv.slice(2)
  if (process.env.REEVAL_LAB) return measureAll(wanted)
  await ensureNodeModules()
  // The lab has no route out, so the peers are installed before it is entered.
  if (!wanted.length || wanted.includes('gateway')) await (await import('./gateway/install.mjs')).installPeers()
  process.env.BENCH_OWN_NODE = process.execPath
  return (await runInLab([await PROGRAMS.node24(), import.meta.filename, ...wanted], { cwd: REPOSITORY })).exitCode
})
