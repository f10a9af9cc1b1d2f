import { t } from 'i18next'
import { toast } from 'sonner'
import { inWindow, send } from './client'

async function ask(what: string, body: object = {}) {
  const headers = { 'Content-Type': 'application/json' }
  const response = await send(`/desktop/${what}`, { method: 'POST', headers, body: JSON.stringify(body) })
  return ((await response.json()) as { path?: string }).path ?? ''
}

/** Only in the window. The path is empty when the person cancels. GTK completes a typed path to its only subfolder. */
export const pickFolder = async () => (await ask('pick-folder')).replace(/\/\.git$/, '')

/** Saves what a path of the API answers. */
export async function download({ path, name }: { path: string; name: string }) {
  if (inWindow) {
    const file = await ask('save', { path, name })
    if (file) toast.success(t('common.saved'), { description: file })
    return
  }
  const href = URL.createObjectURL(await (await send(path)).blob())
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

export function openLinksOutside() {
  if (!inWindow) return
  for (const type of ['click', 'auxclick'] as const) {
    addEventListener(type, (event) => {
      const link = (event.target as Element).closest<HTMLAnchorElement>('a[target=_blank]')
      if (!link || event.button > 1) return
      event.preventDefault()
      void ask('open-url', { url: link.href })
    })
  }
}
