import { useEffect, useRef, useState, useSyncExternalStore } from 'react'

export function useNow(everyMilliseconds: number): number {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMilliseconds)
    return () => clearInterval(timer)
  }, [everyMilliseconds])
  return now
}

/** The value, once it has stayed the same for a while. */
export function useSettled<T>(value: T, milliseconds: number, initial = value): T {
  const [settled, setSettled] = useState(initial)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds)
    return () => clearTimeout(timer)
  }, [value, milliseconds])
  return settled
}

function onResize(listener: () => void) {
  addEventListener('resize', listener)
  return () => removeEventListener('resize', listener)
}

export function useWiderThan(pixels: number): boolean {
  return useSyncExternalStore(onResize, () => innerWidth >= pixels)
}

/** For a page's scrolling part: it takes the focus on arrival, so that the keyboard scrolls it. */
export function useScroller(takesFocus = true) {
  const scroller = useRef<HTMLDivElement>(null)
  useEffect(() => {
    if (takesFocus && !document.activeElement?.closest('main, [role=dialog]'))
      scroller.current?.focus({ preventScroll: true })
  }, [takesFocus])
  return scroller
}

/** A form's values, and a way to change some of them. */
export function useFields<T extends object>(initial: T): [T, (changes: Partial<T>) => void] {
  const [fields, setFields] = useState(initial)
  return [fields, (changes) => setFields((current) => ({ ...current, ...changes }))]
}

export function toggled<T>(items: readonly T[], item: T): T[] {
  return marked(items, item, !items.includes(item))
}

/** The items with this one among them, or without it. */
export function marked<T>(items: readonly T[], item: T, among: boolean): T[] {
  return items.filter((other) => other !== item).concat(among ? [item] : [])
}

/** A part of the program that the first screen does without. It loads when needed, or else a moment after the start. */
export function useLater<Module>(load: () => Promise<Module>, needed: boolean): Module | undefined {
  const [loaded, setLoaded] = useState<Module>()
  const due = useSettled(true, 500, false) || needed
  useEffect(() => {
    if (due) void load().then(setLoaded)
  }, [due, load])
  return loaded
}
