import clsx from 'clsx'
import { t } from 'i18next'
import { lazy, Suspense } from 'react'
import { formatAgo, formatDuration, formatMoment, formatNumber } from '@/lib/format'
import { useNow } from '@/lib/hooks'
import { splitHidden } from '@/lib/invisible'

/** Someone else's text, with every invisible or bidirectional character drawn as its code. */
export function Visible({ children, code }: { children: string; code?: boolean }) {
  return splitHidden(children, code ? 'code' : 'prose').map((part, index) =>
    index % 2 ? (
      <mark
        key={index}
        title={t('common.hiddenCharacter')}
        className="border-warn/50 bg-warn-soft text-warn mx-px rounded-sm border px-0.5 font-mono text-[10px] font-normal"
      >
        {part}
      </mark>
    ) : (
      part
    ),
  )
}

/** A command, path, host or id. */
export function Code({ children }: { children: string }) {
  return (
    <code className="verbatim bg-active rounded box-decoration-clone px-1.5 py-0.5 text-xs">
      <Visible code>{children}</Visible>
    </code>
  )
}

/** One of KAIWU's own sentences, in which `this` is a command. */
export function Sentence({ children }: { children: string }) {
  return children
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? <Code key={index}>{part}</Code> : <Visible key={index}>{part}</Visible>))
}

const MarkdownBody = lazy(() => import('./MarkdownBody'))

export function Markdown({ children }: { children: string }) {
  return (
    <div className="prose">
      <Suspense
        fallback={
          <p className="verbatim">
            <Visible>{children}</Visible>
          </p>
        }
      >
        <MarkdownBody text={children} />
      </Suspense>
    </div>
  )
}

export function Ago({ at, className }: { at: string; className?: string }) {
  const now = useNow(60_000)
  return (
    <time dateTime={at} title={formatMoment(at)} className={clsx('whitespace-nowrap', className)}>
      {formatAgo(at, now)}
    </time>
  )
}

export function Elapsed({ since }: { since: string }) {
  const seconds = Math.floor((useNow(1000) - Date.parse(since)) / 1000)
  return <span className="tabular-nums">{formatDuration(seconds * 1000)}</span>
}

export function LineCounts({ additions, deletions }: { additions: number; deletions: number }) {
  return (
    <span className="inline-flex shrink-0 gap-1.5 text-xs font-medium tabular-nums">
      <span className="text-good">+{formatNumber(additions)}</span>
      <span className="text-bad">−{formatNumber(deletions)}</span>
    </span>
  )
}
