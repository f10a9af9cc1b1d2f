import { useSyncExternalStore } from 'react'

export interface Store<T> {
  get: () => T
  set: (value: T) => void
  subscribe: (listener: () => void) => () => void
}

export function createStore<T>(initial: T): Store<T> {
  let value = initial
  const listeners = new Set<() => void>()
  return {
    get: () => value,
    set: (next) => {
      value = next
      listeners.forEach((listener) => listener())
    },
    subscribe: (listener) => {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  }
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.subscribe, store.get)
}

const saved = new Map<string, Store<unknown>>()

/** The one store for this name. It outlives the window, and setting it to `initial` forgets it. */
export function savedStore<T>(name: string, initial: T): Store<T> {
  const key = `kaiwu.${name}`
  const known = saved.get(key)
  if (known) return known as Store<T>
  function read() {
    const text = localStorage.getItem(key)
    return text === null ? initial : (JSON.parse(text) as T)
  }
  const shown = createStore(read())
  // A tab with an older copy would otherwise write it over what was typed in another.
  addEventListener('storage', (event) => event.key === key && shown.set(read()))
  const store = {
    ...shown,
    set: (value: T) => {
      shown.set(value)
      if (value === initial) localStorage.removeItem(key)
      else localStorage.setItem(key, JSON.stringify(value))
    },
  }
  saved.set(key, store as Store<unknown>)
  return store
}

export function useSaved<T>(name: string, initial: T): [T, (value: T) => void] {
  const store = savedStore(name, initial)
  return [useStore(store), store.set]
}
