import { type Description } from './description.js';
/** What `defineFirewall()` returns. */
export type Firewall = Description<'firewall'>;
/** Where a sandbox may connect. The harness's API, secrets' hosts, MCP servers and routes are always allowed. */
export type Egress = 
/** Any public host, through the gateway, recorded. The default. */
'proxy'
/** Only the automatic hosts. */
 | 'deny-all'
/** The sandbox also keeps its own network, unfiltered and unrecorded. */
 | 'allow-all' | {
    /** Names, `*.example.com`, addresses and CIDRs. Each covers ports 80 and 443 unless it names a `:port`. */
    allow: readonly string[];
    /** Record what would be refused, and let it through. */
    shadow?: boolean;
};
/** A JSON import widens literals to `string`. Other words are refused when the plan is made. */
type OneOf<Word extends string> = Word | (string & {});
type Verdict = OneOf<'allow' | 'audit' | 'deny'>;
/** A verdict for some destinations or tools. */
export interface FirewallRule {
    /** Names the rule in events and messages. */
    label?: string;
    /** `egress` goes by destination; `inbound` removes a tool from model requests; `mcp` answers a call with an error. */
    stage: OneOf<'egress' | 'inbound' | 'mcp'>;
    /** `audit` lets through and flags. */
    verdict: Verdict;
    /** Rules run from the lowest priority, then in the order written. Default 0. */
    priority?: number;
    /** A disabled rule is checked, and then left out. */
    enabled?: boolean;
    /** For `deny` and `audit`, `deny` is the scope and `allow` has its exceptions. For `allow` it is the other way round. */
    egress?: {
        deny?: readonly string[];
        allow?: readonly string[];
    };
    /** `egress`, as a JSON string. */
    egress_json?: string | null;
    /** For `inbound` and `mcp`: a tool's name, or `server.tool`, with `*` for any text. */
    tool_name_glob?: string | null;
}
/** Rules and a default, as an export in JSON has them. */
export interface FirewallPolicy {
    /** Names the policy in the plan and in reasons. */
    name?: string;
    /** A disabled policy gives way to the config's. */
    enabled?: boolean;
    /** Turns each deny into an audit that says what it would have done. */
    shadow_mode?: boolean;
    /** For a destination that no rule matches. Default `allow`. */
    default_verdict?: Verdict;
    /** The first that matches decides. */
    rules?: readonly FirewallRule[];
    /** `block_ssrf_egress` denies the tools that fetch URLs or search the web. */
    presets?: readonly OneOf<'block_ssrf_egress'>[];
    /** `tight` turns on `block_ssrf_egress`. */
    autonomy?: OneOf<'tight'>;
}
/** A policy, or a single rule. It does nothing until a `firewall` option binds it, and never widens `egress`. */
export declare function defineFirewall(policy: FirewallPolicy | FirewallRule): Firewall;
export {};
