import fc from 'fast-check'

export const SEEDED = { seed: 20270101, numRuns: 100 }

const madeOf = (characters, minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...characters), minLength, maxLength, size: 'max' })
const ALPHANUMERICS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789'

/** Secret values. Each starts with a `Q`, which a test's surrounding text lacks. */
export const values = fc
  .oneof(
    madeOf(ALPHANUMERICS, 3, 6),
    madeOf(`${ALPHANUMERICS}-_`, 20, 110),
    madeOf(`${ALPHANUMERICS}+/`, 500, 700),
    fc.array(madeOf(ALPHANUMERICS, 4, 40), { minLength: 2, maxLength: 5 }).map((lines) => lines.join('\n')),
    madeOf('aäßñ密码ключ🔑', 4, 20),
    madeOf('a.*+?^$|\\()[]{}', 6, 30),
    madeOf('a2F%&=/:?#@+"\'<>', 6, 30),
  )
  .map((rest) => `Q${rest}`)

const asciiJson = (text) =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
const inBuffer = (encoding) => ({
  encode: (text) => Buffer.from(text).toString(encoding),
  decode: (text) => Buffer.from(text, encoding).toString(),
})

/** Ways in which a whole text, with a value somewhere in it, may be written. */
export const ENCODINGS = {
  raw: { encode: String, decode: String },
  URL: { encode: encodeURIComponent, decode: decodeURIComponent },
  form: {
    encode: (text) => `${new URLSearchParams({ k: text })}`,
    decode: (text) => new URLSearchParams(text).get('k'),
  },
  JSON: { encode: JSON.stringify, decode: JSON.parse },
  'ASCII JSON': { encode: asciiJson, decode: JSON.parse },
  'JSON in JSON': {
    encode: (text) => JSON.stringify(JSON.stringify(text)),
    decode: (text) => JSON.parse(JSON.parse(text)),
  },
  base64: inBuffer('base64'),
  base64url: inBuffer('base64url'),
  'wrapped base64': {
    ...inBuffer('base64'),
    encode: (text) => Buffer.from(text).toString('base64').replace(/.{76}/g, '$&\n'),
  },
  hex: inBuffer('hex'),
  'upper-case hex': { ...inBuffer('hex'), encode: (text) => Buffer.from(text).toString('hex').toUpperCase() },
}

export const surroundings = madeOf('xyz é,;!', 0, 40)

/** Chunk sizes, used in turn. */
export const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 300 })), {
  minLength: 1,
})

/** Cuts a string or a buffer. */
export function cut(whole, lengths) {
  const chunks = []
  for (let at = 0; at < whole.length; at += chunks.at(-1).length) {
    chunks.push(whole.slice(at, at + lengths[chunks.length % lengths.length]))
  }
  return chunks
}
