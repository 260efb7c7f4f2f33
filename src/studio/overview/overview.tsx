import type { VNode } from 'preact'
import {
  changesTable,
  judgementsTable,
  liftTable,
  NOTES,
  newHostsTable,
  secretsTable,
  skipsTable,
  wideningsTable,
} from '../../report/tables.js'
import { remarkLines, sameness, sourceName } from '../../report/view.js'
import { Notice, TableCard } from '../parts/card.js'
import { Hosts } from '../parts/hosts.js'
import { Remarks } from '../parts/remarks.js'
import { view } from '../records.js'
import { Failures } from './failures.js'
import { Matrix } from './matrix.js'
import { Verdict } from './verdict.js'

export function Overview(): VNode {
  return (
    <main class="page">
      <Verdict />
      <Matrix />
      <Changes />
      <TableCard title="Lift against the control" table={liftTable(view)} aside={NOTES.lift} />
      <Failures />
      <TableCard title="Skipped" table={skipsTable(view)} />
      <TableCard title="Model-judged" table={judgementsTable(view)} aside={NOTES.judged} />
      <TableCard title="Secrets" table={secretsTable(view.secrets)} />
      <Hosts traffic={view.traffic} />
      <Remarks remarks={remarkLines(view)} />
    </main>
  )
}

function Changes(): VNode | null {
  if (!view.run.baseline) return null
  const name = sourceName(view.run.baseline)
  const [rates, hosts, access] = [changesTable(view), newHostsTable(view), wideningsTable(view)]
  if ([rates, hosts, access].every(({ rows }) => rows.length === 0)) {
    return <Notice tone="quiet">{`Against ${name}: ${sameness(view)}.`}</Notice>
  }
  return (
    <>
      <TableCard title="Against the baseline" table={rates} aside={name} />
      <TableCard title="Hosts never contacted before" table={hosts} />
      <TableCard title="Wider than in the baseline" table={access} />
    </>
  )
}
