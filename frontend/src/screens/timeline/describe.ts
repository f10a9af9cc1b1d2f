import { t } from 'i18next'
import type { Attempt, Schemas, TimelineItem } from '@/api/types'
import { translated } from '@/i18n'
import { localize, localizeMixed } from '@/i18n/server'
import { formatList } from '@/lib/format'
import { reveal } from '@/lib/invisible'
import { waitingReason } from '@/ui/Status'

export function actorName({ name, channel }: Schemas['Actor']): string {
  const [kind = '', token] = channel.split(':')
  const through = [translated(`channel.${kind}`) ?? kind, token].filter(Boolean).join(' ')
  return kind === 'system' ? 'KAIWU' : reveal(t('common.actor', { name, through }))
}

export const changedTerms = (names: string[]) => formatList(names.map((name) => translated(`field.${name}`) ?? name))

// A bridge writes its own events, so each field is checked before it is shown.
const text = (value: unknown) => (typeof value === 'string' ? value : undefined)

/** What happened, in the person's language, and the particulars that explain it. */
export function describe(
  { kind, type, title, data, quest_id }: TimelineItem,
  attempt: Attempt | undefined,
  ownBridge: boolean,
): {
  what: string
  details: string[]
} {
  // Only KAIWU's own entries may read as decisions, whatever type a bridge gives its event.
  const known = translated(`${kind === 'event' ? 'event' : 'entry'}.${type}`)
  const details = kind === 'event' ? eventDetails(data, ownBridge) : decisionDetails(type, data)
  if (!known || (!quest_id && type !== 'settings.changed' && type !== 'record.restored'))
    details.unshift(ownBridge ? localizeMixed(title) : title)
  if (kind === 'decision' && type === 'attempt.dispatched' && attempt) {
    const { approver: name, channel } = attempt.approval
    details.unshift(
      [attempt.harness, attempt.model, t('approval.by', { actor: actorName({ name, channel }) })]
        .filter(Boolean)
        .join(' · '),
    )
  }
  if (kind === 'event' && type === 'execution.completed' && attempt) details.push(outcome(attempt))
  return {
    what: known ?? (kind === 'event' ? t('event.other', { type }) : type),
    details: details.filter((detail) => !!detail) as string[],
  }
}

function outcome({ change, checks }: Attempt) {
  const passed = checks.filter((check) => check.exit_code === 0).length
  return [
    checks.length > 0 && `${t('field.checks')} ${t('review.checkCount', { passed, total: checks.length })}`,
    change?.files && t('review.files', { count: change.files, amount: change.files }),
  ]
    .filter(Boolean)
    .join(' · ')
}

function eventDetails(data: unknown, ownBridge: boolean) {
  const { reason, error } = (data as { payload?: Record<string, unknown> } | undefined)?.payload ?? {}
  return [translated(`failure.${text(reason)}`), ownBridge ? localize(text(error) ?? '') : text(error)]
}

function decisionDetails(type: string, data: unknown) {
  if (!data) return []
  if (type === 'quest.waiting') return [waitingReason(data as Schemas['Waiting'])]
  if (type === 'delivery.refused') return [localize((data as Schemas['Problem']).message)]
  const { changed, feedback, continue_from, repair_round, reason, delivery, failed_checks, error } = data as Partial<
    Schemas['Grant'] & Schemas['Decision'] & Schemas['Plan'] & Pick<Schemas['Attempt'], 'repair_round'>
  >
  const approved = type === 'quest.approved'
  return [
    changed?.length ? t('timeline.changed', { terms: changedTerms(changed) }) : undefined,
    approved && continue_from ? t('retry.continue', { number: continue_from }) : undefined,
    approved && feedback ? t('timeline.feedback', { feedback }) : undefined,
    repair_round ? t('transcript.repair', { round: repair_round }) : undefined,
    delivery && `${t('decision.delivered')} ${delivery.branch} · ${delivery.commit.slice(0, 10)}`,
    failed_checks?.length ? t('decision.despite') : undefined,
    reason && localizeMixed(reason),
    error && localize(error),
  ]
}
