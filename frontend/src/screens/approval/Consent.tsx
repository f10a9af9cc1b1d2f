import clsx from 'clsx'
import { t } from 'i18next'
import { X } from 'lucide-react'
import { Fragment, useState } from 'react'
import { Problem } from '@/api/problem'
import { useHarnesses, useHarnessLabel } from '@/api/queries'
import type { Card, Schedule } from '@/api/types'
import { href, navigate } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Checkbox, Field, Input, NumberInput } from '@/ui/Fields'
import { Notice } from '@/ui/Notice'
import { Fold } from '@/ui/Page'
import { CheckAgain, CodeList, ErrorNotice, NoteNotices } from '@/ui/States'
import { keyringTrouble } from '../settings/Readiness'
import { changedTerms } from '../timeline/describe'

/**
 * Terms update live, and a script may edit a Quest while its card is open. Approving must then
 * wait until the person says that they have read the new terms.
 */
export function useReading(digest: string | undefined) {
  const [read, setRead] = useState(digest)
  if (read === undefined && digest !== undefined) setRead(digest)
  const outdated = digest !== undefined && read !== undefined && read !== digest
  const notice = outdated && (
    <Notice
      tone="bad"
      title={t('approval.outdated')}
      actions={<Button onClick={() => setRead(digest)}>{t('approval.readAgain')}</Button>}
    >
      <p>{t('approval.outdatedHint')}</p>
    </Notice>
  )
  return { outdated, notice, setRead }
}

/** What stands in the way of an approval, and what the person should know first. */
export function Cautions({ card, onInclude }: { card: Card; onInclude?: () => void }) {
  const label = useHarnessLabel()
  const harnesses = useHarnesses().data
  function warn({ code, harness = '' }: Card['warnings'][number]) {
    if (code === 'uncommitted_left_out') {
      return (
        <Notice
          title={t('warning.uncommitted_left_out', { count: card.repository?.uncommitted_count ?? 0 })}
          actions={onInclude && <Button onClick={onInclude}>{t('approval.include')}</Button>}
        >
          <CodeList items={card.repository?.uncommitted.slice(0, 6) ?? []} />
        </Notice>
      )
    }
    const trouble = code === 'key_missing' && keyringTrouble(harnesses?.find(({ name }) => name === harness))
    if (trouble) return <ErrorNotice error={trouble} actions={<CheckAgain />} />
    const setUp = (
      <Button onClick={() => navigate(href('/settings/harnesses', { harness }))}>{t('harness.setUp')}</Button>
    )
    return (
      <Notice
        tone="warn"
        title={t(`warning.${code}`, { harness: label(harness) })}
        actions={code !== 'outside_bridge' && setUp}
      />
    )
  }
  return (
    <div className="space-y-2 empty:hidden">
      {card.problem && <ErrorNotice error={new Problem(card.problem)} actions={<CheckAgain />} />}
      {card.changed.length > 0 && (
        <Notice tone="warn" title={t('approval.changed', { terms: changedTerms(card.changed) })} />
      )}
      {card.warnings.map((warning, index) => (
        <Fragment key={index}>{warn(warning)}</Fragment>
      ))}
      <NoteNotices notes={card.repository?.notes ?? []} />
    </div>
  )
}

/** The second step of a high-risk approval. */
export function RiskField({ id, value, onChange }: { id: number; value: string; onChange: (typed: string) => void }) {
  return (
    <Field label={t('approval.typeNumber', { id })}>
      <Input inputMode="numeric" value={value} onChange={onChange} className="control border-bad/50 max-w-40" />
    </Field>
  )
}

// A Chinese input method may type full-width digits.
export const riskConfirmed = (card: Card, typed = '') =>
  card.brief.risk_level !== 'high' || typed.normalize('NFKC').replace('#', '').trim() === String(card.quest_id)

// A browser reports a half-typed time as empty, which would mean "start now".
const HALF_TYPED = 'half-typed'

/** A Schedule whose times are still as typed, in the person's time zone. */
export function asSchedule({ start_at, expires_at, ...rest }: Schedule): Schedule {
  if (start_at === HALF_TYPED || expires_at === HALF_TYPED)
    throw new Problem({ code: 'invalid', message: t('approval.halfTyped') })
  const instant = (local?: string) => (local ? new Date(local).toISOString() : undefined)
  return { ...rest, start_at: instant(start_at), expires_at: instant(expires_at) }
}

interface ScheduleProps {
  value: Schedule
  onChange: (changes: Schedule) => void
  cards: Card[]
}

export function ScheduleFields({ value, onChange, cards }: ScheduleProps) {
  return (
    <Fold summary={t('approval.options')}>
      <div className="grid grid-cols-[repeat(auto-fit,minmax(13rem,1fr))] gap-3">
        {(['start_at', 'expires_at'] as const).map((name) => (
          <Field key={name} label={t(`approval.${name}`)} hint={t(`approval.${name}_hint`)}>
            <div className="flex items-center gap-1">
              <Input
                type="datetime-local"
                max="9999-12-31T23:59"
                // WebKit shows today's date in an empty one.
                className={clsx('control', !value[name] && 'not-focus-within:[&::-webkit-datetime-edit]:opacity-0')}
                value={value[name] === HALF_TYPED ? '' : (value[name] ?? '')}
                onChange={(local) => onChange({ [name]: local })}
                onKeyUp={({ currentTarget: input }) =>
                  onChange({ [name]: input.validity.badInput ? HALF_TYPED : input.value })
                }
              />
              {value[name] && value[name] !== HALF_TYPED && (
                <Button look="quiet" icon={X} label={t('projects.clear')} onClick={() => onChange({ [name]: '' })} />
              )}
            </div>
          </Field>
        ))}
        {cards.some(({ terms }) => terms.checks.length > 0) && (
          <Field label={t('approval.repairRounds')} hint={t('approval.repairRoundsHint')}>
            <NumberInput
              max={10}
              placeholder="0"
              value={value.repair_rounds}
              onChange={(repair_rounds) => onChange({ repair_rounds })}
            />
          </Field>
        )}
      </div>
      {cards.some(({ terms }) => terms.depends_on.length > 0) && (
        <Checkbox checked={!!value.stack} onChange={(stack) => onChange({ stack })} hint={t('approval.stackHint')}>
          {t('approval.stack')}
        </Checkbox>
      )}
    </Fold>
  )
}
