import { t } from 'i18next'
import { overlay } from '@/lib/overlay'
import { href, navigate, useRoute } from '@/lib/route'
import { Button } from './Button'

const places = [
  [/`kaiwu (key|harness (install|verify|set|list))\b/, 'harness.setUp', '/settings/harnesses'],
  [/`kaiwu doctor`/, 'doctor.title', '/settings/doctor'],
  [/`kaiwu audit /, 'record.verify', '/settings/record'],
  [/`kaiwu project /, 'projects.title', '/projects'],
  [/`kaiwu quest list`/, 'list.title', '/quests'],
] as const

/** Leads to the screen that does what a remedy's `kaiwu` command does, unless another button leads there. */
export function RemedyButton({ remedy = '', besides }: { remedy?: string; besides?: string }) {
  const here = `/${useRoute().segments.join('/')}`
  const [, label, place] =
    places.find(([command, , path]) => path !== here && path !== besides && command.test(remedy)) ?? []
  if (!place) return null
  function go() {
    overlay.set(undefined)
    navigate(href(place as string))
  }
  return <Button onClick={go}>{t(label)}</Button>
}
