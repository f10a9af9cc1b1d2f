import type { UseQueryResult } from '@tanstack/react-query'
import { t } from 'i18next'
import { RotateCw, type LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'
import { refresh } from '@/api/cache'
import { explain, Problem } from '@/api/problem'
import type { Schemas } from '@/api/types'
import { translated } from '@/i18n'
import { localize } from '@/i18n/server'
import { useSettled } from '@/lib/hooks'
import { Button } from './Button'
import { Notice } from './Notice'
import { RemedyButton } from './RemedyButton'
import { Code, Sentence } from './Text'

export function Empty({
  icon: Icon,
  title,
  hint,
  children,
}: {
  icon: LucideIcon
  title: string
  hint?: string
  children?: ReactNode
}) {
  return (
    <div className="m-auto flex max-w-sm flex-col items-center px-6 py-14 text-center">
      <span className="bg-sunken text-muted mb-4 grid size-11 place-items-center rounded-xl border">
        <Icon className="size-5" />
      </span>
      <p className="text-base font-medium">{title}</p>
      {hint && (
        <p className="text-muted mt-1">
          <Sentence>{hint}</Sentence>
        </p>
      )}
      {children && <div className="mt-5 flex flex-wrap justify-center gap-2">{children}</div>}
    </div>
  )
}

/** Stays blank at first, so that a quick answer causes no flicker. */
export function Loading() {
  const slow = useSettled(true, 200, false)
  return (
    <output aria-busy aria-label={t('common.loading')} className="block animate-pulse space-y-3 p-5">
      {slow &&
        ['40%', '70%', '55%'].map((width) => (
          <span key={width} className="bg-active block h-3 rounded" style={{ width }} />
        ))}
    </output>
  )
}

export function ErrorNotice({
  error,
  actions,
  className,
}: {
  error: unknown
  actions?: ReactNode
  className?: string
}) {
  const { title, lines, files } = explain(error)
  const remedy = error instanceof Problem && <RemedyButton remedy={error.details.remedy} />
  return (
    <Notice tone="bad" title={<Sentence>{title}</Sentence>} actions={actions || remedy} className={className}>
      {lines.map((line) => (
        <p key={line} className="verbatim">
          <Sentence>{line}</Sentence>
        </p>
      ))}
      {files.length > 0 && <CodeList items={files} />}
    </Notice>
  )
}

/** For a cause that the person mends outside KAIWU. */
export function CheckAgain() {
  return (
    <Button icon={RotateCw} onClick={() => refresh([])}>
      {t('doctor.again')}
    </Button>
  )
}

/** Facts about a repository or an attempt that are no failure. */
export function NoteNotices({ notes }: { notes: Schemas['Note'][] }) {
  return notes.map(({ code, message }, index) => (
    <Notice key={index} title={translated(`note.${code}`) ?? t('note.other')}>
      <Sentence>{localize(message)}</Sentence>
    </Notice>
  ))
}

export function CodeList({ items }: { items: readonly string[] }) {
  return (
    <ul className="flex flex-wrap gap-1">
      {items.map((item, index) => (
        <li key={index} className="min-w-0">
          <Code>{item}</Code>
        </li>
      ))}
    </ul>
  )
}

interface LoadedProps<T> {
  query: Pick<UseQueryResult<T>, 'data' | 'error'> & { refetch: () => unknown }
  children: (data: T) => ReactNode
}

/** Renders its children only with data, so that "not loaded" can never pass for "nothing there". */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.data !== undefined) return children(query.data)
  if (!query.error) return <Loading />
  const again = (
    <Button icon={RotateCw} onClick={() => query.refetch()}>
      {t('common.tryAgain')}
    </Button>
  )
  return <ErrorNotice error={query.error} className="m-4" actions={again} />
}
