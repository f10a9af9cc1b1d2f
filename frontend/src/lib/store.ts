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
  const text = localStorage.getItem(key)
  const store = createStore(text === null ? initial : (JSON.parse(text) as T))
  store.subscribe(() => {
    if (store.get() === initial) localStorage.removeItem(key)
    else localStorage.setItem(key, JSON.stringify(store.get()))
  })
  saved.set(key, store as Store<unknown>)
  return store
}

export function useSaved<T>(name: string, initial: T): [T, (value: T) => void] {
  const store = savedStore(name, initial)
  return [useStore(store), store.set]
}
