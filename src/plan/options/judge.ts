import { UsageError } from '../../failure/failure.js'
import type { JudgeSpec } from '../plan.js'
import { options, reading } from './check.js'
import { text, url } from './values.js'
import { secret } from './variables.js'

const JUDGES = {
  anthropic: { names: /^claude/, source: 'ANTHROPIC_API_KEY', api: 'https://api.anthropic.com/v1' },
  openai: { names: /^(gpt|o\d)/, source: 'OPENAI_API_KEY', api: 'https://api.openai.com/v1' },
  google: { names: /^gemini/, source: 'GEMINI_API_KEY', api: 'https://generativelanguage.googleapis.com/v1beta' },
}

export const judge = options({ model: text.trim(), apiKey: secret.optional(), baseUrl: url.optional() }).transform(
  reading(({ model, apiKey, baseUrl }): JudgeSpec => {
    const providers = Object.keys(JUDGES) as JudgeSpec['provider'][]
    const provider = providers.find((name) => model.startsWith(`${name}/`) || JUDGES[name].names.test(model))
    if (!provider) throw new UsageError(`has the model '${model}'. Start it with 'anthropic/', 'openai/' or 'google/'.`)
    const { source, api } = JUDGES[provider]
    const { protocol, hostname, origin, pathname } = new URL(baseUrl ?? api)
    if (protocol === 'http:' && !/^(localhost|127\.0\.0\.1|\[::1\])$/.test(hostname)) {
      throw new UsageError('would send its key over plain HTTP. Use an https:// baseUrl.')
    }
    // As in the providers' own clients: only OpenAI's base URL has the version in it, and even that is often left out.
    const path = pathname.replace(/\/$/, '')
    const hasVersion = provider === 'openai' ? path !== '' : /\/v\d\w*$/.test(path)
    return {
      provider,
      model: model.replace(new RegExp(`^${provider}/`), ''),
      source: apiKey?.source ?? source,
      baseUrl: origin + path + (hasVersion ? '' : new URL(api).pathname),
    }
  }),
)
