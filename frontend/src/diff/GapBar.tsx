import { t } from 'i18next'
import { ArrowDownFromLine, ArrowUpFromLine, UnfoldVertical } from 'lucide-react'
import { formatNumber } from '@/lib/format'
import type { Gap, Range } from './unchanged'

const STEP = 20

interface GapBarProps {
  gap: Gap
  /** Lines that open `upwards` belong to the code below them. */
  onOpen: (range: Range, upwards: boolean, bar: HTMLElement | null) => void
}

/** Stands for unchanged lines, and shows them a step at a time. */
export function GapBar({ gap: { range, above, below }, onOpen }: GapBarProps) {
  const [from, to] = range
  const count = to - from + 1
  const button = (Icon: typeof UnfoldVertical, label: string, lines: Range, upwards: boolean) => (
    <button
      type="button"
      aria-label={label}
      title={label}
      onClick={({ currentTarget }) => onOpen(lines, upwards, currentTarget.closest('div'))}
      className="text-accent hover:bg-brand grid flex-1 place-items-center -outline-offset-2 hover:text-white"
    >
      <Icon className="size-3.5" />
    </button>
  )
  const [top, bottom] = [from + STEP - 1, to - STEP + 1]
  return (
    <div className="bg-accent-soft/60 text-muted flex h-6 items-center gap-5 font-sans select-none">
      <span className="bg-accent-soft flex h-full w-22 shrink-0">
        {count <= STEP ? (
          button(UnfoldVertical, t('review.showLines', { from, to, count }), range, !above)
        ) : (
          <>
            {above && button(ArrowDownFromLine, t('review.showAfter', { line: from - 1 }), [from, top], false)}
            {below && button(ArrowUpFromLine, t('review.showBefore', { line: to + 1 }), [bottom, to], true)}
          </>
        )}
      </span>
      {to === Infinity ? t('review.restOfFile') : t('review.unchanged', { count, amount: formatNumber(count) })}
    </div>
  )
}
