import type { Provider, TieredPrices } from '@pydantic/genai-prices'

/** Past this many input tokens, the Astra models charge twice for input and half as much again for output. */
const tiered = (base: number, factor: number): TieredPrices => ({
  base,
  tiers: [{ start: 272_000, price: base * factor }],
})

/**
 * The default models of the pinned Claude Code and Codex, which the catalogue lacks. Without them a budget in dollars
 * would stop those harnesses as they come. Remove each once the catalogue has it.
 */
export const NEWER_MODELS: Provider = {
  id: 'newer',
  name: 'Newer models',
  api_pattern: '',
  models: [
    {
      // https://platform.claude.com/docs/en/models/opus-5-6/overview
      id: 'claude-opus-5-6',
      match: { equals: 'claude-opus-5-6' },
      prices: {
        input_mtok: 4,
        cache_read_mtok: 0.2,
        cache_write_mtok: 5,
        cache_write_1h_mtok: 8,
        output_mtok: 20,
        web_searches_kcount: 10,
      },
    },
    {
      // https://developers.openai.com/api/docs/models/gpt-6.3-astra
      id: 'gpt-6.3-astra',
      match: { equals: 'gpt-6.3-astra' },
      prices: {
        input_mtok: tiered(8, 2),
        cache_read_mtok: tiered(0.4, 2),
        cache_write_mtok: tiered(10, 2),
        output_mtok: tiered(40, 1.5),
        web_searches_kcount: 10,
      },
    },
  ],
}
