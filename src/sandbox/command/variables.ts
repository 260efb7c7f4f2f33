const LOOPBACK = 'localhost,127.0.0.1,::1,0.0.0.0,.localhost'

export function proxyVariables(port: number, alsoDirect: string[] = []): Record<string, string> {
  const proxy = `http://127.0.0.1:${port}`
  const direct = [LOOPBACK, ...alsoDirect].join(',')
  return {
    HTTP_PROXY: proxy,
    http_proxy: proxy,
    HTTPS_PROXY: proxy,
    https_proxy: proxy,
    NO_PROXY: direct,
    no_proxy: direct,
    // Node 24's fetch heeds the others only with this.
    NODE_USE_ENV_PROXY: '1',
  }
}

/** Each of these replaces a client's whole trust store. */
export const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'PIP_CERT',
  'GIT_SSL_CAINFO',
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'CONDA_SSL_VERIFY',
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
  'HTTPLIB2_CA_CERTS',
  'NIX_SSL_CERT_FILE',
]

/** These add to it. Node parses every certificate in the file at each start, so the file is kept short. */
export const EXTRA_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'DENO_CERT']

export function trustVariables(bundle: string, extra: string | undefined): Record<string, string> {
  return Object.fromEntries([
    ...BUNDLE_VARIABLES.map((name) => [name, bundle]),
    ...(extra ? EXTRA_VARIABLES.map((name) => [name, extra]) : []),
  ])
}
