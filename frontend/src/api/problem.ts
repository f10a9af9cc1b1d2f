import { t } from 'i18next'
import { translated } from '@/i18n'
import { localize } from '@/i18n/server'
import type { Schemas } from './types'

/** A refusal, from the API or from an approval card. */
export class Problem extends Error {
  constructor(readonly details: Schemas['Problem'] & Pick<Schemas['ProblemDetails'], 'errors'>) {
    super(details.message)
  }
}

export const problemCode = (error: unknown) => (error instanceof Problem ? error.details.code : undefined)

function explainFault({ location, message }: Schemas['Fault']) {
  const field = location.slice(location.indexOf('.') + 1)
  return t('problem.fault', { field: translated(`field.${field}`) ?? field, cause: localize(message) })
}

/** What to tell the person. The server's sentence stands under the title, since it names the particulars. */
export function explain(error: unknown): { title: string; lines: string[]; files: string[] } {
  if (!(error instanceof Problem)) return { title: t('problem.unexpected'), lines: [String(error)], files: [] }
  const { code, message, remedy = '', files = [], errors } = error.details
  const [title = '', ...lines] = [
    translated(`problem.${code}`),
    ...(errors?.map(explainFault) ?? [localize(message)]),
    translated(`remedy.${code}`) ?? localize(remedy),
  ].filter(Boolean)
  return { title, lines: lines as string[], files }
}
