import i18next from 'i18next'
import { common } from './common'
import { quests } from './quests'
import { records } from './records'
import { results } from './results'
import { setup } from './setup'

/** Every message is `[English, Simplified Chinese]`, so neither can be left out. */
export const messages = { ...common, ...quests, ...records, ...results, ...setup }

type English<Tree> = {
  [Key in keyof Tree]: Tree[Key] extends readonly [infer Text, string] ? Text : English<Tree[Key]>
}

declare module 'i18next' {
  interface CustomTypeOptions {
    resources: { translation: English<typeof messages> }
  }
}

function inLanguage(tree: object, index: number): object {
  return Object.fromEntries(
    Object.entries(tree).map(([key, value]: [string, string[] | object]) => [
      key,
      Array.isArray(value) ? (value[index] as string) : inLanguage(value, index),
    ]),
  )
}

void i18next.init({
  lng: 'en',
  resources: { en: { translation: inLanguage(messages, 0) }, 'zh-CN': { translation: inLanguage(messages, 1) } },
  // React escapes. A value that itself holds {{…}} or $t(…) stays as it is.
  interpolation: { escapeValue: false, skipOnVariables: true },
  initAsync: false,
})

/** The message for a code of the server's, if there is one. */
export function translated(key: string): string | undefined {
  const message: unknown = i18next.getResource(i18next.language, 'translation', key)
  return typeof message === 'string' ? message : undefined
}
