import i18next from 'i18next'
import { createStore } from '@/lib/store'

let chinese: typeof import('./chinese') | undefined

/** Nothing is drawn meanwhile, since messages are read while rendering. */
export const loadingLanguage = createStore(false)

/** The server speaks English, and only those who read Chinese load the catalogue of its sentences. */
export async function changeLanguage(language: string) {
  void i18next.changeLanguage(language)
  if (language === 'en' || chinese) return
  loadingLanguage.set(true)
  chinese = await import('./chinese').catch(() => undefined)
  loadingLanguage.set(false)
}

const catalogue = () => (i18next.language === 'en' ? undefined : chinese)

/** A sentence that the server wrote, in the person's language. Never give it a person's, an agent's or a bridge's text. */
export const localize = (text: string) => catalogue()?.own(text) ?? text

/** The same for a field that others fill too, such as a decision's reason. It knows only what KAIWU puts there. */
export const localizeMixed = (text: string) => catalogue()?.amongOthers(text) ?? text
