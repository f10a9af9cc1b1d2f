import type { Schemas } from '@/api/types'
import { changeLanguage } from '@/i18n/server'
import { savedStore } from '@/lib/store'

/** Copies of two settings, kept here so that the first paint is already right. */
export const language = savedStore<Schemas['Settings']['language']>('language', 'system')
export const theme = savedStore<Schemas['Settings']['theme']>('theme', 'system')

function apply() {
  const wanted = language.get() === 'system' ? navigator.language : language.get()
  const root = document.documentElement
  root.lang = wanted.startsWith('zh') ? 'zh-CN' : 'en'
  root.dataset.theme = theme.get()
  void changeLanguage(root.lang)
}

export function followAppearance() {
  apply()
  language.subscribe(apply)
  theme.subscribe(apply)
}
