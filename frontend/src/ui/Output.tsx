import clsx from 'clsx'
import { t } from 'i18next'
import { useState } from 'react'
import stripAnsi from 'strip-ansi'
import { formatNumber } from '@/lib/format'
import { Visible } from './Text'

const PORTION = 40_000

/** What a program printed. Of a long output the end comes first, since that is where it failed. */
export function Output({ children, className }: { children: string; className?: string }) {
  const [shown, setShown] = useState(PORTION)
  const hidden = children.length - shown
  return (
    <div
      tabIndex={0}
      className={clsx('bg-sunken flex max-h-80 flex-col-reverse overflow-auto px-3 py-2 text-xs', className)}
    >
      <pre className="verbatim">
        {children ? (
          <Visible>{stripAnsi(children.slice(-shown))}</Visible>
        ) : (
          <i className="text-muted font-sans">{t('common.noOutput')}</i>
        )}
      </pre>
      {hidden > 0 && (
        <button type="button" className="link mb-2 self-start" onClick={() => setShown(shown * 4)}>
          {t('common.showEarlier', { amount: formatNumber(hidden) })}
        </button>
      )}
    </div>
  )
}
