import { inWindow, send } from './client'

const ask = (what: string, body: object = {}) =>
  send(`/desktop/${what}`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
  })

/** Only in the window. The path is empty when the person cancels. */
export async function pickFolder(): Promise<string> {
  return ((await (await ask('pick-folder')).json()) as { path: string }).path
}

/** Saves what a path of the API answers. */
export async function download({ path, name }: { path: string; name: string }) {
  if (inWindow) {
    await ask('save', { path, name })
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
