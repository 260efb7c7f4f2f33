/** The package registries and GitHub. Spread it into an allowlist: `allow: [...DEFAULT_EGRESS_ALLOW, 'api.acme.com']`. */
export const DEFAULT_EGRESS_ALLOW: readonly string[] = Object.freeze([
  '*.npmjs.org',
  'registry.yarnpkg.com',
  'github.com',
  '*.github.com',
  '*.githubusercontent.com',
  'pypi.org',
  'files.pythonhosted.org',
])
