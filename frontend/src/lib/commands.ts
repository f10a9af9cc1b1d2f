import { createContext, use, useEffect, useEffectEvent } from 'react'
import { tinykeys } from 'tinykeys'
import { createStore } from './store'

/** Something that the person can do now, from the palette or by its keys. */
export interface Command {
  label: string
  /** In tinykeys' notation: `c`, `g h`, `$mod+Enter`. */
  keys?: string
  /** A `motion` moves the focus, so it repeats while held and stays out of the palette. */
  group?: 'here' | 'general' | 'motion'
  run: () => void
}

export const SUBMIT = '$mod+Enter'

export const commands = createStore<(Command & { inDialog: boolean })[]>([])

/** While a dialog is open, only the commands inside it answer to keys. */
export const InDialog = createContext(false)

export function useCommand({ label, keys, group = 'here', run }: Command, enabled = true) {
  const inDialog = use(InDialog)
  const runLatest = useEffectEvent(run)
  useEffect(() => {
    if (!enabled) return
    const command = { label, keys, group, inDialog, run: () => runLatest() }
    commands.set([...commands.get(), command])
    return () => commands.set(commands.get().filter((other) => other !== command))
  }, [label, keys, group, inDialog, enabled])
}

const TYPING = 'textarea, select, input:not([type=checkbox], [type=radio])'

function answer(keys: string, event: KeyboardEvent) {
  const covered = document.querySelector('[role=dialog], [role=menu]') !== null
  const command = commands.get().findLast((each) => each.keys === keys && each.inDialog === covered)
  if (!command || (event.repeat && command.group !== 'motion')) return
  event.preventDefault()
  command.run()
}

export function listenForKeys() {
  // Keys that belong to an input method reach no handler at all, a library's included.
  // WebKit ends the composition before its last keydown, which only keyCode 229 gives away.
  addEventListener(
    'keydown',
    (event) => {
      if (event.isComposing || event.keyCode === 229) event.stopImmediatePropagation()
    },
    { capture: true },
  )

  let unbind = () => {}
  commands.subscribe(() => {
    unbind()
    // Sequences go first, or the end of `g t` would be taken for a plain `t`.
    const bound = commands
      .get()
      .flatMap(({ keys }) => keys ?? [])
      .sort((a, b) => Number(b.includes(' ')) - Number(a.includes(' ')))
    unbind = tinykeys(window, Object.fromEntries(bound.map((keys) => [keys, (event) => answer(keys, event)])), {
      ignore: ({ defaultPrevented, ctrlKey, metaKey, target }) =>
        defaultPrevented || (!ctrlKey && !metaKey && target instanceof Element && target.matches(TYPING)),
    })
  })
}

/** The key caps to draw for a binding. */
export function keyCaps(keys: string): string[] {
  const names: Record<string, string> = {
    $mod: navigator.platform.startsWith('Mac') ? '⌘' : 'Ctrl',
    Enter: '↵',
    Shift: '⇧',
  }
  return keys
    .replace('[Shift]+', '')
    .split(/[ +]/)
    .map((key) => names[key] ?? key.toUpperCase())
}
