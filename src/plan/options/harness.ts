import { basename } from 'node:path'
import * as z from 'zod'
import type { PlannedHarness } from '../plan.js'
import { formatSite } from '../site.js'
import { currentSite, described, options } from './check.js'
import { type FirewallOption, firewall } from './firewall.js'
import { entries, text } from './values.js'
import { brokeredTo, variables } from './variables.js'

export interface HarnessOption extends PlannedHarness {
  firewall?: FirewallOption
}

const command = options({
  kind: z.literal('command'),
  name: text.optional(),
  env: variables.default({}),
  firewall: firewall.optional(),
  command: text,
  hosts: entries.default([]),
}).transform(
  ({ kind, name, command, env, hosts, firewall }): HarnessOption => ({
    origin: formatSite(currentSite()),
    spec: { kind, command, name: name ?? basename(command.trim().split(/\s/)[0] ?? kind) },
    env: Object.fromEntries(Object.entries(env).map(([key, value]) => [key, brokeredTo(hosts, value)])),
    hosts,
    firewall,
  }),
)

export const harness = described('harness', 'a harness such as commandHarness()', command)
