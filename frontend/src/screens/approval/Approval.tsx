import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { Sparkles } from 'lucide-react'
import { useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, ofQuest } from '@/api/client'
import { cardQuery, remember } from '@/api/queries'
import type { Card, Quest, Schedule, Schemas } from '@/api/types'
import { SUBMIT } from '@/lib/commands'
import { formatMoment } from '@/lib/format'
import { useFields, useSettled } from '@/lib/hooks'
import { href, navigate } from '@/lib/route'
import { Action, Button } from '@/ui/Button'
import { Dialog } from '@/ui/Dialog'
import { Notice } from '@/ui/Notice'
import { Column, Fold, Footer } from '@/ui/Page'
import { ErrorNotice, Loaded } from '@/ui/States'
import { Code, Visible } from '@/ui/Text'
import { QuestLink } from '../editor/Pickers'
import { actorName, changedTerms } from '../timeline/describe'
import { asSchedule, Cautions, riskConfirmed, RiskField, ScheduleFields, useReading } from './Consent'
import { Terms } from './Terms'

/** The card that asks for an approval, or the terms on which one was given. */
export function Approval({ quest, onReject }: { quest: Quest; onReject: () => void }) {
  const card = useQuery(cardQuery(quest.id))
  return (
    <Loaded query={card}>
      {(loaded) =>
        quest.status === 'awaiting_approval' ? (
          <Request card={loaded} quest={quest} onReject={onReject} />
        ) : (
          <OnRecord card={loaded} quest={quest} />
        )
      }
    </Loaded>
  )
}

function Request({ card, quest, onReject }: { card: Card; quest: Quest; onReject: () => void }) {
  const { id } = quest
  const reading = useReading(card.digest)
  const [schedule, setSchedule] = useFields<Schedule>({})
  const [typed, setTyped] = useState<string>()
  // The editor submits with the same keys, and pressing them twice must not approve unread.
  const armed = useSettled(true, 600, false)
  const approve = useChange(
    () =>
      answer(
        api.POST('/v1/quests/{id}/approve', { ...ofQuest(id), body: { digest: card.digest, ...asSchedule(schedule) } }),
      ),
    {
      done: (approved) => {
        remember(approved)
        navigate(href(`/quests/${id}`), { replace: true })
      },
    },
  )
  const include = useChange(
    () => answer(api.PATCH('/v1/quests/{id}', { ...ofQuest(id), body: { include_uncommitted: true } })),
    {
      done: ({ digest }) => reading.setRead(digest),
      toast: true,
    },
  )
  const blocked = reading.outdated || !!card.problem

  return (
    <>
      <Column wide>
        <Proposer origin={quest.origin} />
        <Cautions card={card} onInclude={() => include.mutate()} />
        <Terms {...card}>
          <ScheduleFields value={schedule} onChange={setSchedule} cards={[card]} />
          <Particulars quest={quest} digest={card.digest} commit={card.repository?.commit} />
        </Terms>
      </Column>
      <div className="m-3 space-y-2 empty:hidden">
        {!include.isPending && reading.notice}
        {approve.error && typed === undefined && <ErrorNotice error={approve.error} />}
      </div>
      <Footer hint={t('approval.hint')}>
        <Button onClick={onReject}>{t('quest.reject')}</Button>
        <Action
          look="primary"
          keys={SUBMIT}
          armed={armed}
          disabled={blocked}
          busy={approve.isPending}
          run={() => (riskConfirmed(card) ? approve.mutate() : setTyped(''))}
        >
          {t(schedule.start_at ? 'approval.approveLater' : 'approval.approve')}
        </Action>
      </Footer>
      {typed !== undefined && (
        <Dialog
          title={t('approval.highRisk')}
          onClose={() => setTyped(undefined)}
          request={approve}
          submit={{
            label: t('approval.approve'),
            danger: true,
            disabled: blocked || !riskConfirmed(card, typed),
            run: () => approve.mutate(),
          }}
        >
          <p className="font-medium wrap-anywhere">
            <Visible>{card.brief.title}</Visible>
          </p>
          <RiskField id={id} value={typed} onChange={setTyped} />
        </Dialog>
      )}
    </>
  )
}

const PERSON = ['window', 'browser', 'terminal']

/** Words that the person did not write deserve a closer reading. */
function Proposer({ origin }: Pick<Quest, 'origin'>) {
  if (!origin.plan_id && PERSON.includes(origin.channel)) return null
  return (
    <div className="text-muted flex items-center gap-2">
      <Sparkles />
      <span className="shrink-0">
        {origin.plan_id ? t('origin.plan') : t('origin.by', { actor: actorName(origin) })}
      </span>
      {!!origin.plan_id && <QuestLink id={origin.plan_id} />}
    </div>
  )
}

function OnRecord({ card, quest }: { card: Card; quest: Quest }) {
  const approval = quest.approval && card.previous
  return (
    <Column wide>
      {approval && <Granted approval={approval} />}
      {approval && card.changed.length > 0 && (
        <Notice tone="warn" title={t('approval.changed', { terms: changedTerms(card.changed) })}>
          {t('approval.changedHint')}
        </Notice>
      )}
      <Terms brief={(approval ?? card).brief} terms={(approval ?? card).terms}>
        <Particulars quest={quest} digest={(approval ?? card).digest} commit={quest.attempts.at(-1)?.base_commit} />
      </Terms>
    </Column>
  )
}

function Granted({ approval }: { approval: Schemas['Approval'] }) {
  const { approver: name, channel, approved_at, start_at, expires_at, repair_rounds, stack, ended } = approval
  const facts = [
    formatMoment(approved_at),
    start_at && `${t('approval.start_at')} ${formatMoment(start_at)}`,
    expires_at && `${t('approval.expires_at')} ${formatMoment(expires_at)}`,
    repair_rounds && `${t('approval.repairRounds')} ${repair_rounds}`,
    stack && t('approval.stack'),
    ended && t(`entry.approval.${ended}`),
  ]
  return (
    <Notice title={t('approval.by', { actor: actorName({ name, channel }) })}>
      <p className="text-muted">{facts.filter(Boolean).join(' · ')}</p>
    </Notice>
  )
}

function Particulars({ quest, digest, commit }: { quest: Quest; digest: string; commit?: string }) {
  return (
    <Fold summary={t('approval.particulars')}>
      <dl className="grid grid-cols-[auto_1fr] gap-x-4 gap-y-1.5 [&>dt]:text-muted">
        <dt>{t('approval.origin')}</dt>
        <dd>
          {t(`origin.${quest.origin.kind}`)} · {actorName(quest.origin)} · {formatMoment(quest.created_at)}
        </dd>
        <dt>{t('approval.digest')}</dt>
        <dd>
          <Code>{digest}</Code>
        </dd>
        <dt>{t('approval.commit')}</dt>
        <dd>{commit ? <Code>{commit}</Code> : t('common.none')}</dd>
      </dl>
    </Fold>
  )
}
