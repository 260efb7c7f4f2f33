import * as z from 'zod'
import { messageOf, UsageError } from '../../failure/failure.js'
import type { Firewall, PolicySpec, Rule } from '../../policy/spec.js'
import { isObject } from '../../providers/json.js'
import { repeatedKeyIn } from '../repeated-key.js'
import { formatSite } from '../site.js'
import { byForm, check, currentSite, described, lineWith, options, reading } from './check.js'
import { entries } from './values.js'

export type EgressOption = Pick<PolicySpec, 'mode' | 'allow' | 'shadow'>
export type FirewallOption = false | { enabled: boolean; firewall: Firewall }

/** The options that hold a restriction, or bring one with them. */
export const RESTRICTIONS = ['egress', 'firewall', 'environment', 'extends']

const named = z
  .enum(['proxy', 'deny-all', 'allow-all'], {
    error: "must be 'proxy', 'deny-all', 'allow-all' or { allow: [hosts] }.",
  })
  .transform((mode): EgressOption => ({ mode, allow: [], shadow: false }))

const listed = options({ allow: entries, shadow: z.boolean().default(false) }).transform(
  ({ allow, shadow }): EgressOption => ({ mode: allow.length || shadow ? 'allowlist' : 'deny-all', allow, shadow }),
)

export const egress = byForm((input) => (typeof input === 'object' && !Array.isArray(input) ? listed : named))

const verdict = z.enum(['allow', 'audit', 'deny'])

/** What an export carries that has no bearing on a verdict. */
const BOOKKEEPING = [
  '$schema',
  'id',
  'policy_id',
  'workspace_id',
  'description',
  'notes',
  'is_default',
  'created_at',
  'updated_at',
]

const lists = options({ deny: entries.nullish(), allow: entries.nullish() })

function parseLists(json: string): unknown {
  const twice = repeatedKeyIn(json)?.key
  if (twice) throw new UsageError(`has two "${twice}" lists. Join them.`)
  try {
    return json.trim() ? JSON.parse(json) : undefined
  } catch (thrown) {
    throw new UsageError(`is not JSON (${messageOf(thrown)}). Write {"deny":[…],"allow":[…]}.`)
  }
}

/** An export has every column, also those of features that the policy does not use. A blank one says nothing. */
function exported<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>>> {
  const says = ([key, value]: [string, unknown]): boolean =>
    key in shape || !(BOOKKEEPING.includes(key) || value === null || value === '')
  return z.preprocess(
    (input) => (isObject(input) ? Object.fromEntries(Object.entries(input).filter(says)) : input),
    options(shape),
  ) as z.ZodType<z.infer<z.ZodObject<Shape>>>
}

const rule = exported({
  label: z.string().nullish(),
  stage: z.enum(['egress', 'inbound', 'mcp']),
  verdict,
  priority: z.number().nullish(),
  enabled: z.boolean().default(true),
  egress: lists.nullish(),
  egress_json: z.string().transform(reading(parseLists)).pipe(lists.optional()).nullish(),
  tool_name_glob: z.string().trim().nullish(),
})

function ruleOf(written: z.infer<typeof rule>, label: string): Rule {
  const { stage, verdict, egress, egress_json, tool_name_glob: glob } = written
  const list = egress ?? egress_json
  if (egress && egress_json) throw new UsageError('has both `egress` and `egress_json`. Keep one.')
  if (stage !== 'egress') {
    if (list) throw new UsageError(`has hosts, but the stage '${stage}' goes by a tool's name. Use stage: 'egress'.`)
    if (!glob) throw new UsageError("has no `tool_name_glob`. Name its tools, or write '*' for all.")
    return { stage, verdict, label, glob }
  }
  if (glob && glob !== '*') throw new UsageError('has a `tool_name_glob`, but a connection has no tool. Remove it.')
  const [scope, except] = verdict === 'allow' ? (['allow', 'deny'] as const) : (['deny', 'allow'] as const)
  if (!list?.[scope]?.length) {
    throw new UsageError(
      `matches nothing. For the verdict '${verdict}', its scope is the \`${scope}\` list: fill that in.`,
    )
  }
  return { stage, verdict, label, scope: list[scope], except: list[except] ?? [] }
}

const ITSELF = 'The rule'

/** A mistake in a rule is reported under the rule's label. */
function checkRule(written: unknown, index: number): { rule: Rule; priority: number; enabled: boolean } {
  const label = String(Object(written).label || `rule ${index + 1}`)
  const schema = rule.transform(
    reading((parsed) => ({ rule: ruleOf(parsed, label), priority: parsed.priority ?? 0, enabled: parsed.enabled })),
  )
  try {
    return check(schema, written, currentSite(), ITSELF)
  } catch (thrown) {
    if (!(thrown instanceof UsageError)) throw thrown
    // Every rule has the same keys, so only the label tells where this one is.
    const place = formatSite(lineWith(currentSite(), (line) => line.includes(label)))
    const [, problem = ''] = /^.*?:\d+ {2}(.*)/.exec(thrown.message) ?? []
    const whole = problem.startsWith(ITSELF) ? problem.slice(ITSELF.length) : `: ${problem}`
    throw new UsageError(`${place}  The firewall rule '${label}'${whole}`)
  }
}

const FETCHING_TOOLS = ['http_fetch', 'web_search', 'fetch_url', 'request']
/** The same tools, as Claude Code, Codex, Gemini CLI and OpenCode name them. */
const HARNESS_TOOLS = ['WebSearch', 'WebFetch', 'web__run', 'google_web_search', 'web_fetch']

const BLOCK_SSRF_EGRESS: Rule[] = (['inbound', 'mcp'] as const).flatMap((stage) =>
  [...FETCHING_TOOLS, ...FETCHING_TOOLS.map((name) => `*.${name}`), ...HARNESS_TOOLS].map((glob) => ({
    stage,
    glob,
    verdict: 'deny' as const,
    label: 'block_ssrf_egress',
  })),
)

const policy = exported({
  name: z.string().default('firewall'),
  enabled: z.boolean().default(true),
  shadow_mode: z.boolean().default(false),
  default_verdict: verdict.default('allow'),
  rules: z.array(z.unknown()).nullable().default([]),
  presets: z.array(z.enum(['block_ssrf_egress'])).default([]),
  autonomy: z.enum(['tight']).optional(),
}).transform((written): FirewallOption => {
  const own = (written.rules ?? []).map(checkRule).filter(({ enabled }) => enabled)
  const rules = own.sort((a, b) => a.priority - b.priority).map(({ rule }) => rule)
  // After the user's own rules, so that one of those can make an exception.
  if (written.presets.length || written.autonomy) rules.push(...BLOCK_SSRF_EGRESS)
  const { name, enabled, shadow_mode: shadow, default_verdict: defaultVerdict } = written
  return { enabled, firewall: { name, shadow, defaultVerdict, rules } }
})

const policyOrRule = z.preprocess((input) => {
  const { stage, verdict, label } = Object(input)
  return stage || verdict ? { name: label || undefined, rules: [input] } : input
}, policy)

const bound = described('firewall', 'defineFirewall()', policyOrRule)
const off = z.literal(false)

export const firewall = byForm<FirewallOption>((input) => (input === false ? off : bound))
