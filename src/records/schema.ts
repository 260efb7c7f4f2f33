import * as z from 'zod'
import type { PolicySpec } from '../policy/spec.js'

export const SCHEMA_VERSION = 1

const count = z.number().int().nonnegative()
const verdict = z.enum(['allow', 'audit', 'deny'])
const strings = z.array(z.string())
const place = { host: z.string(), port: count }

/** One line of events.jsonl: a request, a tunnel, or a ruling on a tool. */
export const eventSchema = z.object({
  time: z.string().describe('When it began, in ISO 8601'),
  attempt: z.string().describe('The id of an attempt or a preparation'),
  phase: z.enum(['prepare', 'setup', 'agent', 'checks']),
  stage: z.enum(['egress', 'inbound', 'mcp']),
  verdict,
  reason: z.string(),
  rule_label: z.string().optional(),
  shadowed: z.boolean().optional().describe('Let through only because of shadow mode'),
  leftover: z.boolean().optional().describe('A refusal that the harness is known to provoke, and that does no harm'),
  egress_host: z.string(),
  egress_port: count,
  egress_addresses: strings.optional().describe('The addresses that were judged'),
  egress_url: z.string().optional().describe('Without query values'),
  method: z.string().optional().describe('CONNECT for a tunnel'),
  status: count.optional(),
  error: z.string().optional().describe('Why an allowed connection failed or was cut'),
  sent: count.optional(),
  received: count.optional(),
  duration_ms: count.optional(),
  keys: strings.optional().describe('The names of the secrets that were substituted'),
  placeholders: strings.optional().describe('The names of the secrets whose placeholder went up as plain text'),
  tool_name: z.string().optional(),
})

const egressRule = z.object({ stage: z.literal('egress'), label: z.string(), verdict, scope: strings, except: strings })
const toolRule = z.object({ stage: z.enum(['inbound', 'mcp']), label: z.string(), verdict, glob: z.string() })

const policySchema: z.ZodType<PolicySpec> = z.object({
  mode: z.enum(['proxy', 'allowlist', 'deny-all', 'allow-all']),
  allow: strings,
  shadow: z.boolean(),
  automatic: z.array(z.object({ entry: z.string(), source: z.enum(['harness', 'command', 'secret', 'mcp', 'route']) })),
  routes: z.array(z.object({ from: z.string(), to: z.string() })),
  firewall: z
    .object({
      name: z.string(),
      shadow: z.boolean(),
      defaultVerdict: verdict,
      rules: z.array(z.union([egressRule, toolRule])),
    })
    .optional(),
})

const refusals = z.array(z.object({ ...place, reason: z.string(), count }))

const contacts = z.array(z.object({ ...place, sent: count, received: count, count }))

const egressSchema = z.object({
  policy: z.enum(['proxy', 'allowlist', 'deny-all', 'allow-all']),
  allowed: strings.describe("The allowlist's entries, then the automatic hosts"),
  partial: z.boolean().describe('Traffic could pass the gateway by, so this record may lack some'),
  addressesJudged: z.boolean().describe('False where a company proxy resolved names itself'),
  contacted: contacts,
  refused: refusals,
  shadowed: refusals.describe('What shadow mode would have refused'),
  failed: refusals.describe('Allowed, but the look-up or the connection failed'),
  leftovers: refusals.describe("The harness's known, harmless refusals"),
  omitted: z
    .partialRecord(z.enum(['contacted', 'refused', 'shadowed', 'failed', 'leftovers']), count)
    .optional()
    .describe('Requests that a full list had no room for. events.jsonl has them all.'),
})

const usageSchema = z.object({
  input: count.describe('Input tokens, cached ones included'),
  cached: count.describe('The part of input that was read from a cache'),
  output: count,
  usd: z.number().describe('The cost of the priced models'),
  unpriced: strings.describe('Models with no known price'),
  estimated: z
    .boolean()
    .optional()
    .describe('Some answer ended before its usage was reported, so a part is estimated from its length'),
  notional: z.boolean().describe('Paid by a subscription, so the cost is what the API would have charged'),
})

const secretUses = z.array(z.object({ name: z.string(), brokered: z.boolean(), used: count }))

const cellSchema = z.object({
  id: z.string().describe('The same in every run for the same file, eval, environment and harness'),
  eval: z.string().describe("The groups' names and the eval's, joined by ' › '"),
  file: z.string().describe("Relative to the project's folder"),
  line: count,
  environment: z.string(),
  harness: z.string(),
  runs: count,
  gate: z.number().nullable().describe('Null for a control arm'),
  control: z.string().optional().describe('The id of the cell that this one is compared with'),
  skip: z.boolean().optional().describe('Declared with .skip'),
  isolated: z.boolean().describe('False under fakeSandbox()'),
  policy: z.string().describe("A key of the run's policies"),
  secrets: z.array(
    z.object({ name: z.string(), brokered: z.boolean(), hosts: strings, to: z.enum(['all', 'checks', 'prepare']) }),
  ),
  rerun: z.string().describe('The command that runs this cell again'),
})

export const attemptSchema = z.object({
  id: z
    .string()
    .regex(/^[\w-]+$/)
    .describe("The cell's id, a dash and the run's number. It names a folder in attempts/."),
  cell: z.string(),
  eval: z.string(),
  environment: z.string(),
  harness: z.string(),
  run: count.describe('From 1'),
  status: z.enum(['passed', 'failed', 'error', 'skipped']),
  message: z.string().optional().describe('Why it did not pass'),
  at: z.object({ file: z.string(), line: count }).optional().describe('Where the body threw'),
  skip: z.enum(['declared', 'secret', 'budget']).optional(),
  startedAt: z.string(),
  duration_ms: count,
  tries: count,
  isolated: z.boolean(),
  secrets: secretUses,
  egress: egressSchema,
  remarks: strings,
  copies: z
    .array(z.object({ from: z.string(), dest: z.string() }))
    .optional()
    .describe("What `c.copyIn` brought in. `from` is relative to the project's folder."),
  scores: z.record(z.string(), z.number()),
  judgements: z.array(z.object({ criterion: z.string(), pass: z.boolean(), reason: z.string(), model: z.string() })),
  usage: usageSchema.optional(),
})

/** The `prepare` steps that made one image. */
export const preparationSchema = z.object({
  id: z.string(),
  environment: z.string(),
  secrets: secretUses,
  egress: egressSchema,
})

export const budgetSchema = z.object({
  usd: z.number().optional(),
  tokens: count.optional(),
  attempts: count.optional(),
  duration_ms: count.optional(),
})

const sourceSchema = z.object({ repository: z.string(), ref: z.string(), sha: z.string(), url: z.string() })

const baselineSchema = z.object({
  id: z.string(),
  source: sourceSchema.optional(),
  cells: z
    .array(z.object({ cell: z.string(), passed: count, judged: count }))
    .describe("Its results in this run's cells. judged: passed and failed attempts"),
  newHosts: contacts.describe('What this run contacted, and the baseline never did'),
  widenings: z
    .array(z.object({ environments: strings, change: z.string() }))
    .describe('What a sandbox may do now, and could not then'),
})

export const runSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  id: z.string(),
  plan: z.string().describe('A fingerprint of the plan, which the shards of one run share'),
  config: z.string().optional().describe('The path that --config gave'),
  profile: z.string().optional(),
  shard: z.object({ index: count, total: count }).optional(),
  source: sourceSchema.optional(),
  startedAt: z.string(),
  finishedAt: z.string().optional().describe('Absent while it runs, and after it was killed'),
  result: z.enum(['passed', 'failed', 'error', 'incomplete', 'skipped', 'unjudged']).describe('unjudged: one shard'),
  reasons: strings.describe('Why the result is not passed'),
  gaps: strings.describe('What made the run incomplete, beyond missing attempts: a cancellation, a foreign shard'),
  warnings: strings,
  budget: budgetSchema.optional(),
  judge: z
    .object({ model: z.string(), key: z.string().describe('The host variable that has its key'), host: z.string() })
    .optional(),
  failOn: z.array(z.enum(['regression', 'new-host', 'refused'])),
  baseline: baselineSchema.optional().describe('The earlier run that this one was compared with'),
  policies: z.record(z.string(), policySchema),
  cells: z.array(cellSchema).describe("The whole plan's, also in a shard"),
  assigned: strings.optional().describe("The ids of a shard's attempts"),
  preparations: z.array(preparationSchema),
  attempts: z.array(attemptSchema),
  discarded: usageSchema.optional().describe('What the attempts that --resume ran again had used before'),
})

const toolCallSchema = z.object({
  name: z.string(),
  server: z.string().optional(),
  input: z.unknown(),
  ok: z.boolean(),
})
const step = { time: z.string(), duration_ms: count }

/** attempts/ID/transcript.json */
export const transcriptSchema = z.array(
  z.discriminatedUnion('type', [
    z.object({
      type: z.literal('turn'),
      ...step,
      prompt: z.string(),
      text: z.string(),
      stderr: z.string(),
      exitCode: z.number(),
      toolCalls: z.array(toolCallSchema),
      usage: usageSchema.optional(),
    }),
    z.object({
      type: z.enum(['setup', 'check']),
      ...step,
      command: z.string(),
      exitCode: z.number(),
      stdout: z.string(),
      stderr: z.string(),
    }),
    z.object({ type: z.literal('log'), time: z.string(), text: z.string() }),
  ]),
)

export type EventRecord = z.infer<typeof eventSchema>
export type EgressRecord = z.infer<typeof egressSchema>
export type Usage = z.infer<typeof usageSchema>
export type Budget = z.infer<typeof budgetSchema>
export type CellRecord = z.infer<typeof cellSchema>
export type AttemptRecord = z.infer<typeof attemptSchema>
export type PreparationRecord = z.infer<typeof preparationSchema>
export type RunRecord = z.infer<typeof runSchema>
export type BaselineRecord = z.infer<typeof baselineSchema>
export type Transcript = z.infer<typeof transcriptSchema>
export type Status = AttemptRecord['status']
export type Result = RunRecord['result']
