import type { VNode } from 'preact'
import { Notice, TableCard } from './parts/card.js'
import { read } from './records.js'

export function Tools(): VNode {
  const { seen, called, note } = read('tools')
  return (
    <main class="page">
      <Notice>{note}</Notice>
      <TableCard
        title="Seen by the gateway"
        aside="inbound: offered to the model · mcp: called on a remote server"
        table={seen}
        empty="No event names a tool."
      />
      <TableCard
        title="Called by the agent"
        aside="As its harness reported them"
        table={called}
        empty="No transcript has a tool call."
      />
    </main>
  )
}
