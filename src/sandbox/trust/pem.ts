const CERTIFICATE = /-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----/g

/** The distinct certificates in these texts, each as unbroken base64. */
export function certificatesIn(...texts: (string | undefined)[]): string[] {
  return [...byContent(texts).keys()]
}

/** One bundle with each certificate once. Whatever else the texts hold, such as a key, is left out. */
export function mergeBundles(...texts: (string | undefined)[]): string {
  return [...byContent(texts).values()].map((block) => `${block}\n`).join('')
}

function byContent(texts: (string | undefined)[]): Map<string, string> {
  const blocks = texts.flatMap((text) => [...(text ?? '').matchAll(CERTIFICATE)])
  return new Map(blocks.map(([block, body = '']) => [body.replace(/\s+/g, ''), block]))
}
