import { t } from 'i18next'
import { Coins, Timer } from 'lucide-react'
import { useSettings } from '@/api/queries'
import type { Attempt, Quest } from '@/api/types'
import { formatCompact, formatCost, formatDuration, formatNumber } from '@/lib/format'
import { Elapsed } from '@/ui/Text'

/** Tokens, and their cost where the model has a price. */
export function Tokens({ usage, cost, unpriced_tokens }: Pick<Quest, 'usage' | 'cost' | 'unpriced_tokens'>) {
  const currency = useSettings().data?.currency
  const parts = t('usage.parts', {
    input: formatNumber(usage.input_tokens),
    cached: formatNumber(usage.cached_input_tokens),
    output: formatNumber(usage.output_tokens),
  })
  return (
    <span title={parts} className="tabular-nums">
      {t('common.tokens', { amount: formatCompact(usage.total_tokens) })}
      {cost !== undefined &&
        cost !== null &&
        currency &&
        ` · ${unpriced_tokens ? '≥ ' : ''}${formatCost(cost, currency)}`}
    </span>
  )
}

export function Spent({ run }: { run: Attempt }) {
  const { started_at: start, finished_at: end } = run
  return (
    <p className="text-muted flex items-center gap-x-1.5 text-xs whitespace-nowrap">
      {start && <Timer className="size-3.5" />}
      {start && (end ? formatDuration(Date.parse(end) - Date.parse(start)) : <Elapsed since={start} />)}
      {run.usage.total_tokens > 0 && (
        <>
          <Coins className="ml-1.5 size-3.5" />
          <Tokens {...run} />
        </>
      )}
    </p>
  )
}
