import type { VNode } from 'preact'
import { amend, type Route } from '../route.js'

interface Filter {
  readonly route: Route
  /** In the address. */
  readonly name: string
  readonly label: string
}

export function Search({ route, name, label }: Filter): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={route.query[name] ?? ''}
      onInput={({ currentTarget }) => amend(route, { [name]: currentTarget.value })}
    />
  )
}

export function Choice({ route, name, label, options }: Filter & { options: readonly string[] }): VNode {
  return (
    <fieldset class="choice" aria-label={label}>
      {['', ...options].map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={(route.query[name] ?? '') === option}
          onClick={() => amend(route, { [name]: option })}
        >
          {option || 'all'}
        </button>
      ))}
    </fieldset>
  )
}

/** Whether any of the texts has what was typed, in any letter case. */
export function matcher(typed = ''): (...texts: (string | undefined)[]) => boolean {
  const part = typed.trim().toLowerCase()
  return (...texts) => part === '' || texts.some((text) => text?.toLowerCase().includes(part))
}
