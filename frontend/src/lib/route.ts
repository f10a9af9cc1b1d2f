import { useMemo, useSyncExternalStore } from 'react'

type Params = Record<string, string | number | undefined>

export function href(path: string, params: Params = {}): string {
  const query = new URLSearchParams()
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, String(value))
  const text = query.toString()
  return `#${path}${text && `?${text}`}`
}

export function navigate(to: string, { replace = false } = {}) {
  if (replace) location.replace(to)
  else location.hash = to
}

function subscribe(listener: () => void) {
  addEventListener('hashchange', listener)
  return () => removeEventListener('hashchange', listener)
}

/** The place that the fragment names: `#/quests/7?attempt=2`. */
export function useRoute() {
  const hash = useSyncExternalStore(subscribe, () => location.hash)
  return useMemo(() => {
    const [path = '', query] = hash.slice(1).split('?')
    // Unlike decodeURIComponent, this does not throw on a stray percent sign.
    const decoded = new URLSearchParams(`path=${path}`).get('path') ?? ''
    const params: Record<string, string | undefined> = Object.fromEntries(new URLSearchParams(query))
    return {
      segments: decoded.split('/').filter(Boolean),
      params,
      setParams: (changes: Params) => navigate(href(path, { ...params, ...changes }), { replace: true }),
    }
  }, [hash])
}
