/** The package registries and GitHub. Spread it into an allowlist: `allow: [...DEFAULT_EGRESS_ALLOW, 'api.acme.com']`. */
export declare const DEFAULT_EGRESS_ALLOW: readonly string[];
