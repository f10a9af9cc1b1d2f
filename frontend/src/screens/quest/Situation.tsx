import { t } from 'i18next'
import { Clock, Globe } from 'lucide-react'
import type { Run } from '@/api/evidence'
import type { Quest, Schemas } from '@/api/types'
import { localize, localizeMixed } from '@/i18n/server'
import { formatMoment } from '@/lib/format'
import { href, navigate } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Notice } from '@/ui/Notice'
import { RemedyButton } from '@/ui/RemedyButton'
import { CodeList, NoteNotices } from '@/ui/States'
import { waitingReason } from '@/ui/Status'
import { Code, Sentence, Visible } from '@/ui/Text'
import { QuestLink } from '../editor/Pickers'
import { actorName } from '../timeline/describe'
import { RETRYABLE, type Intent } from './Actions'
import { isRoutine } from './attempts'

/** Where the Quest stands, and what is out of the ordinary in the attempt on screen. */
export function Situation({ quest, run, open }: { quest: Quest; run?: Run; open: (intent: Intent) => void }) {
  const { decision, waiting, plan } = quest
  const retryable = RETRYABLE.includes(quest.status)
  return (
    <div
      tabIndex={0}
      className="max-h-[45%] shrink-0 space-y-2 overflow-y-auto border-b px-4 py-3 outline-none empty:hidden"
    >
      {decision && <Decided decision={decision} />}
      {decision && quest.origin.kind === 'demo' && (
        <Notice
          tone="accent"
          title={t('start.afterDemo')}
          actions={
            <Button look="primary" onClick={() => navigate(href('/start'))}>
              {t('start.useOwn')}
            </Button>
          }
        />
      )}
      {waiting && waiting.code !== 'ready' && (
        <Notice
          icon={Clock}
          tone={waiting.code === 'stale' || waiting.code === 'prerequisite_stopped' ? 'warn' : 'plain'}
          title={waitingReason(waiting)}
        >
          {waiting.code === 'start_time' && quest.approval?.start_at && <p>{formatMoment(quest.approval.start_at)}</p>}
          {!!waiting.quest_id && <QuestLink id={waiting.quest_id} />}
        </Notice>
      )}
      {plan?.error && (
        <Notice tone="bad" title={t('plan.malformed')}>
          <Visible>{localize(plan.error)}</Visible>
        </Notice>
      )}
      {run?.failure && <Failed failure={run.failure} outside={run.self_reported} harness={run.harness} quest={quest} />}
      {run && <NoteNotices notes={run.notes.filter((note) => !isRoutine(note))} />}
      {run?.self_reported && (
        <Notice tone="warn" title={t('quest.selfReported')}>
          <p>{t('quest.selfReportedHint')}</p>
        </Notice>
      )}
      {run && run.refused_hosts.length > 0 && (
        <Notice
          icon={Globe}
          title={t('quest.refusedHosts')}
          actions={
            retryable && (
              <Button onClick={() => open({ to: 'retry', run, purpose: 'hosts' })}>{t('retry.title.hosts')}</Button>
            )
          }
        >
          <CodeList items={run.refused_hosts} />
        </Notice>
      )}
    </div>
  )
}

function Decided({
  decision: { status, by, at, reason, attempt, delivery, failed_checks },
}: {
  decision: Schemas['Decision']
}) {
  return (
    <Notice
      tone={status === 'completed' ? 'good' : 'plain'}
      title={t(`decision.${status}`, { actor: actorName(by), number: attempt ?? 0 })}
    >
      <p className="text-muted">
        {formatMoment(at)}
        {delivery && (
          <>
            {` · ${t('decision.delivered')} `}
            <Code>{delivery.branch}</Code> <Code>{delivery.commit.slice(0, 10)}</Code>
          </>
        )}
        {!!failed_checks?.length && <span className="text-warn">{` · ${t('decision.despite')}`}</span>}
      </p>
      {reason && <Visible>{localizeMixed(reason)}</Visible>}
    </Notice>
  )
}

function Failed({
  failure: { reason, message, remedy },
  outside,
  harness,
  quest,
}: {
  failure: Schemas['Failure']
  outside: boolean
  harness: string
  quest: Quest
}) {
  const harnesses = [t('harness.setUp'), `/settings/harnesses?harness=${harness}`]
  const limits = [t('quest.raiseLimit'), `/quests/${quest.id}/edit`]
  const fixes: Partial<Record<typeof reason, string[]>> = {
    harness_unverified: harnesses,
    key_missing: harnesses,
    auth: harnesses,
    model_error: harnesses,
    sandbox_unavailable: [t('doctor.title'), '/settings/doctor'],
    setup_failed: [t('projects.settings'), `/projects/${quest.project}`],
    timeout: limits,
    budget: limits,
  }
  const [fix, place = ''] = fixes[reason] ?? []
  return (
    <Notice
      tone="bad"
      title={t(`failure.${reason}`)}
      actions={
        quest.status === 'failed' && (
          <>
            {fix && <Button onClick={() => navigate(href(place))}>{fix}</Button>}
            <RemedyButton remedy={remedy} besides={place.split('?')[0]} />
          </>
        )
      }
    >
      <p className="verbatim">
        <Sentence>{outside ? message : localize(message)}</Sentence>
      </p>
      <p className="text-muted">
        <Sentence>{remedy.includes('`kaiwu key set') ? t('quest.storeKey') : localize(remedy)}</Sentence>
      </p>
    </Notice>
  )
}
