export type Verdict = 'allow' | 'audit' | 'deny'

/** Everything that decides where one sandbox may connect, as plain data. It is planned, recorded and replayed. */
export interface PolicySpec {
  mode: 'proxy' | 'allowlist' | 'deny-all' | 'allow-all'
  /** The user's entries, canonical. */
  allow: string[]
  shadow: boolean
  automatic: AutomaticHost[]
  routes: Route[]
  firewall?: Firewall
}

export interface AutomaticHost {
  entry: string
  /** 'command' is a commandHarness, whose endpoints we do not know. */
  source: 'harness' | 'command' | 'secret' | 'mcp' | 'route'
}

export interface Route {
  /** A name, with an optional port. */
  from: string
  /** A host, with an optional port. */
  to: string
  /** PEM certificates that vouch for the service. */
  ca?: string
}

export interface Firewall {
  name: string
  shadow: boolean
  defaultVerdict: Verdict
  /** In the order in which they run. */
  rules: Rule[]
}

export type Rule = EgressRule | ToolRule

export interface EgressRule {
  stage: 'egress'
  label: string
  verdict: Verdict
  scope: string[]
  except: string[]
}

export interface ToolRule {
  stage: 'inbound' | 'mcp'
  label: string
  verdict: Verdict
  glob: string
}
