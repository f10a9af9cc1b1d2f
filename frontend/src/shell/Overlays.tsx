import { t } from 'i18next'
import { createElement } from 'react'
import { inWindow } from '@/api/client'
import { useCommand } from '@/lib/commands'
import { useLater } from '@/lib/hooks'
import { overlay } from '@/lib/overlay'
import { href, navigate } from '@/lib/route'
import { useStore } from '@/lib/store'

const loadDialogs = () => import('./dialogs')

function focusRow(step: number) {
  const rows = [...document.querySelectorAll<HTMLElement>('[data-row]')]
  const current = rows.indexOf(document.activeElement as HTMLElement)
  rows[current < 0 ? 0 : current + step]?.focus()
}

/** The commands that work everywhere, and the dialogs that they open. */
export function Overlays() {
  const open = useStore(overlay)
  const dialogs = useLater(loadDialogs, !!open)

  const group = 'general'
  useCommand({ group, label: t('editor.new'), keys: 'c', run: () => navigate(href('/quests/new')) })
  useCommand({ group, label: t('plan.ask'), keys: 'Shift+P', run: () => overlay.set('plan') })
  useCommand({ group, label: t('import.title'), run: () => overlay.set('import') })
  useCommand({ group, label: t('projects.add'), run: () => overlay.set('project') })
  useCommand({ group, label: t('start.command'), run: () => navigate(href('/start')) })
  useCommand({ group, label: t('shell.keys'), keys: '[Shift]+?', run: () => overlay.set('keys') })
  useCommand({ group: 'motion', label: t('shell.palette'), keys: '$mod+k', run: () => overlay.set('palette') })
  useCommand({ group: 'motion', label: t('shell.next'), keys: 'j', run: () => focusRow(1) })
  useCommand({ group: 'motion', label: t('shell.previous'), keys: 'k', run: () => focusRow(-1) })
  // A browser has its own keys for these, and the window has no toolbar.
  useCommand({ group: 'motion', label: t('common.back'), keys: '$mod+[', run: () => history.back() }, inWindow)
  useCommand({ group: 'motion', label: t('shell.forward'), keys: '$mod+]', run: () => history.forward() }, inWindow)

  return open && dialogs && createElement(dialogs[open], { onClose: () => overlay.set(undefined) })
}
