import clsx from 'clsx'
import { t } from 'i18next'
import {
  CircleCheck,
  CircleDashed,
  CircleDot,
  CircleMinus,
  CircleSlash,
  CircleX,
  Clock,
  Contrast,
  Eye,
  ShieldAlert,
  type LucideIcon,
} from 'lucide-react'
import type { Schemas, Status, Summary } from '@/api/types'
import { Badge } from './Notice'
import { Visible } from './Text'

const looks: Record<Status, [LucideIcon, string]> = {
  draft: [CircleDashed, 'text-muted'],
  awaiting_approval: [CircleDot, 'text-warn'],
  approved: [Clock, 'text-muted'],
  queued: [Clock, 'text-accent'],
  running: [Contrast, 'text-accent'],
  awaiting_result_confirmation: [Eye, 'text-review'],
  completed: [CircleCheck, 'text-good'],
  failed: [CircleX, 'text-bad'],
  rejected: [CircleSlash, 'text-muted'],
  cancelled: [CircleMinus, 'text-muted'],
}

export const STATUSES = Object.keys(looks) as Status[]
export const NEEDS_YOU: Status[] = ['awaiting_approval', 'awaiting_result_confirmation', 'failed']
export const UNDER_WAY: Status[] = ['running', 'queued', 'approved']

export const countOf = (counts: Schemas['Counts'] | undefined, statuses: Status[]) =>
  statuses.reduce((sum, status) => sum + (counts?.by_status[status] ?? 0), 0)

/** With `named`, for where no word stands beside it. */
export function StatusIcon({ status, named }: { status: Status; named?: boolean }) {
  const [Icon, colour] = looks[status]
  const name = t(`status.${status}`)
  return (
    <Icon className={clsx(colour, 'stroke-2')} {...(named && { role: 'img', 'aria-label': name })} aria-hidden={!named}>
      {named && <title>{name}</title>}
    </Icon>
  )
}

export function StatusBadge({ status }: { status: Status }) {
  return (
    <span className="inline-flex h-6 shrink-0 items-center gap-1.5 rounded-full border pr-2.5 pl-1.5 text-xs font-medium">
      <StatusIcon status={status} />
      {t(`status.${status}`)}
    </span>
  )
}

export function QuestName({ quest }: { quest: Pick<Summary, 'id' | 'title' | 'status'> }) {
  return (
    <span className="flex min-w-0 items-center gap-2">
      <StatusIcon status={quest.status} named />
      <span className="text-muted min-w-6 shrink-0 text-xs tabular-nums">#{quest.id}</span>
      <span className="truncate font-medium">
        <Visible>{quest.title}</Visible>
      </span>
    </span>
  )
}

export function HighRisk() {
  return (
    <Badge tone="bad" icon={ShieldAlert}>
      {t('risk.high')}
    </Badge>
  )
}

export function Verdict({ ok, optional }: { ok: boolean; optional?: boolean }) {
  const Icon = ok ? CircleCheck : optional ? CircleMinus : CircleX
  const colour = ok ? 'text-good' : optional ? 'text-warn' : 'text-bad'
  return (
    <Icon
      role="img"
      aria-hidden={false}
      aria-label={t(ok ? 'common.passed' : 'common.failed')}
      className={clsx('mt-0.5 self-start', colour)}
    />
  )
}

export const waitingReason = ({ code, quest_id }: Schemas['Waiting']) => t(`waiting.${code}`, { id: quest_id ?? 0 })
