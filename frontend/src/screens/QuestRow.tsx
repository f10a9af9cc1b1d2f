import { t } from 'i18next'
import { Check, Sparkles, X } from 'lucide-react'
import type { Summary } from '@/api/types'
import { translated } from '@/i18n'
import { href } from '@/lib/route'
import { Badge } from '@/ui/Notice'
import { HighRisk, QuestName, waitingReason } from '@/ui/Status'
import { Ago, Elapsed, LineCounts, Visible } from '@/ui/Text'

export const ROW_HEIGHT = 42

export function QuestRow({ quest }: { quest: Summary }) {
  return (
    <a
      data-row
      href={href(`/quests/${quest.id}`)}
      style={{ height: ROW_HEIGHT }}
      className="hover:bg-hover focus-visible:bg-accent-soft border-line/60 @container flex scroll-my-10 items-center gap-3 border-b px-4 -outline-offset-2"
    >
      <span className="flex min-w-0 flex-1 items-center gap-2">
        <QuestName quest={quest} />
        <span className="flex gap-1 @max-md:hidden">
          <Marks quest={quest} />
        </span>
      </span>
      <span className="text-muted flex shrink-0 items-center gap-3 text-xs @max-xl:hidden">
        <Standing quest={quest} />
      </span>
      <span className="text-muted w-36 truncate text-right text-xs @max-3xl:hidden">
        {quest.project} · {quest.harness}
      </span>
      <Ago at={quest.updated_at} className="text-muted min-w-14 text-right text-xs" />
    </a>
  )
}

export function QuestCard({ quest }: { quest: Summary }) {
  return (
    <div className="px-2 pb-2">
      <a
        data-row
        href={href(`/quests/${quest.id}`)}
        className="card bg-raised shadow-control hover:border-edge block space-y-1.5 px-3 py-2.5"
      >
        <span className="text-muted flex justify-between gap-2 text-xs">
          <span className="truncate">
            #{quest.id} · {quest.project}
          </span>
          <Ago at={quest.updated_at} />
        </span>
        <span className="line-clamp-3 font-medium wrap-anywhere">
          <Visible>{quest.title}</Visible>
        </span>
        <span className="text-muted flex flex-wrap items-center gap-x-2 gap-y-1 text-xs empty:hidden">
          <Marks quest={quest} />
          <Standing quest={quest} />
        </span>
      </a>
    </div>
  )
}

function Marks({ quest }: { quest: Summary }) {
  return (
    <>
      {quest.priority !== 2 && <Badge tone={quest.priority === 0 ? 'warn' : 'plain'}>P{quest.priority}</Badge>}
      {quest.risk_level === 'high' && <HighRisk />}
      {quest.is_plan && <Badge icon={Sparkles}>{t('plan.title')}</Badge>}
      {!!quest.plan_id && <Badge icon={Sparkles}>{t('plan.from', { id: quest.plan_id })}</Badge>}
    </>
  )
}

/** The one thing worth knowing of a Quest in its present status. */
export function Standing({ quest }: { quest: Summary }) {
  const { status, waiting, last_attempt: attempt } = quest
  if (waiting)
    return (
      <span className={['stale', 'prerequisite_stopped'].includes(waiting.code) ? 'text-warn' : ''}>
        {waitingReason(waiting)}
      </span>
    )
  if (status === 'awaiting_approval') return t(quest.requires_write ? 'terms.write' : 'terms.readOnly')
  if (!attempt) return null
  if (status === 'failed') return <span className="text-bad">{translated(`failure.${attempt.reason}`)}</span>
  if (status === 'running') {
    return (
      <>
        <span className="text-accent">{translated(`phase.${attempt.phase}`)}</span>
        {attempt.started_at && <Elapsed since={attempt.started_at} />}
      </>
    )
  }
  if (status !== 'awaiting_result_confirmation' && status !== 'completed') return null
  return (
    <>
      <CheckCount total={attempt.checks ?? 0} failed={attempt.failed_checks ?? 0} />
      {!!attempt.files && <LineCounts additions={attempt.additions ?? 0} deletions={attempt.deletions ?? 0} />}
    </>
  )
}

export function CheckCount({ total, failed }: { total: number; failed: number }) {
  if (total === 0) return null
  const Icon = failed ? X : Check
  return (
    <span className={`inline-flex items-center gap-1 ${failed ? 'text-bad' : 'text-good'}`}>
      <Icon className="size-3.5" />
      {t('review.checkCount', { passed: total - failed, total })}
    </span>
  )
}
