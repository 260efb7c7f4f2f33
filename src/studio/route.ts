import { useLayoutEffect, useState } from 'preact/hooks'

/** All that chooses what is shown lives in the address, so that any view can be linked to, also from file://. */
export interface Route {
  readonly path: readonly string[]
  readonly query: Readonly<Record<string, string>>
}

export function href(path: readonly string[], query: Route['query'] = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== '')).toString()
  return `#/${path.join('/')}${search && `?${search}`}`
}

/** For a change that is not worth a step of the browser's history, such as one more letter in a filter. */
export function amend({ path, query }: Route, changes: Route['query']): void {
  history.replaceState(null, '', href(path, { ...query, ...changes }))
  dispatchEvent(new Event('hashchange'))
}

function currentRoute(): Route {
  const [path = '', search] = location.hash.slice(1).split('?')
  return { path: path.split('/').filter(Boolean), query: Object.fromEntries(new URLSearchParams(search)) }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute)
  useListener('hashchange', () => setRoute(currentRoute()))
  return route
}

/** Runs the action of a key that is pressed by itself, outside any field. */
export function useKeys(actions: Record<string, () => void>): void {
  useListener('keydown', (event) => {
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement
    if (typing && event.key === 'Escape') event.target.blur()
    const action = actions[event.key]
    if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return
    event.preventDefault()
    action()
  })
}

function useListener<Type extends keyof WindowEventMap>(
  type: Type,
  listener: (event: WindowEventMap[Type]) => void,
): void {
  useLayoutEffect(() => {
    addEventListener(type, listener)
    return () => removeEventListener(type, listener)
  })
}
