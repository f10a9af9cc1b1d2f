import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { lazy, Suspense, useState } from 'react'
import { questQuery, useHarnessLabel } from '@/api/queries'
import type { Quest } from '@/api/types'
import { useWiderThan } from '@/lib/hooks'
import { href, navigate, useRoute } from '@/lib/route'
import { Select } from '@/ui/Fields'
import { Page, Tabs } from '@/ui/Page'
import { Loaded, Loading } from '@/ui/States'
import { StatusBadge } from '@/ui/Status'
import { Approval } from '../approval/Approval'
import { RetryDialog } from '../approval/RetryDialog'
import { AcceptDialog } from '../review/AcceptDialog'
import { Compare } from '../review/Compare'
import { Review } from '../review/Review'
import { Entries } from '../timeline/Timeline'
import { Actions, StopDialog, type Intent } from './Actions'
import { usualAttempt, viewsOf } from './attempts'
import { Situation } from './Situation'
import { Spent, Tokens } from './Spent'
import { Transcript } from './Transcript'

const Plan = lazy(() => import('../plan/Plan'))

export function QuestPage({ id, view }: { id: number; view?: string }) {
  return <Loaded query={useQuery(questQuery(id))}>{(quest) => <Workspace quest={quest} wanted={view} />}</Loaded>
}

function Workspace({ quest, wanted }: { quest: Quest; wanted?: string }) {
  const { params } = useRoute()
  const label = useHarnessLabel()
  const roomy = useWiderThan(1220)
  const [intent, setIntent] = useState<Intent>()
  const runs = quest.attempts.map((attempt) => ({ ...attempt, questId: quest.id }))
  const run = runs.find(({ number }) => number === Number(params.attempt ?? usualAttempt(quest)))
  const { views, usual } = viewsOf(quest, run, !!params.attempt)
  const view = views.find((each) => each === wanted) ?? usual
  const ofOneAttempt = run && (view === 'review' || view === 'activity')
  const close = () => setIntent(undefined)

  return (
    <Page
      title={quest.title}
      parent={{ label: `${quest.project} #${quest.id}`, to: href('/quests', { project: quest.project }) }}
      badge={<StatusBadge status={quest.status} />}
      actions={<Actions quest={quest} run={run} view={view} open={setIntent} />}
    >
      <Tabs
        label={t('quest.views')}
        tabs={views.map((each) => ({
          label: t(`quest.${each}`),
          current: each === view,
          to: href(`/quests/${quest.id}/${each}`, params),
        }))}
      >
        {ofOneAttempt ? (
          <>
            <Spent run={run} />
            <Select
              compact
              label={t('quest.attempts')}
              value={String(run.number)}
              onChange={(attempt) => navigate(href(`/quests/${quest.id}/${view}`, { attempt }), { replace: true })}
              options={runs.map(({ number, harness, status }) => ({
                value: String(number),
                label: `${t('quest.attempt', { number })} · ${roomy ? label(harness) : harness} · ${t(`attempt.${status}`)}`,
              }))}
            />
          </>
        ) : (
          quest.usage.total_tokens > 0 && (
            <p className="text-muted pr-1 text-xs">
              <Tokens {...quest} />
            </p>
          )
        )}
      </Tabs>
      <Situation quest={quest} run={ofOneAttempt ? run : undefined} open={setIntent} />
      <Suspense fallback={<Loading />}>
        {view === 'terms' && <Approval quest={quest} onReject={() => setIntent({ to: 'reject' })} />}
        {view === 'activity' && run && <Transcript key={run.number} run={run} />}
        {view === 'review' && run && <Review key={run.number} quest={quest} run={run} />}
        {view === 'compare' && (
          <Compare quest={quest} runs={runs} onAccept={(chosen) => setIntent({ to: 'accept', run: chosen })} />
        )}
        {view === 'plan' && <Plan id={quest.id} />}
        {view === 'timeline' && <Entries quest={quest} />}
      </Suspense>
      {intent?.to === 'accept' && (
        <AcceptDialog
          quest={quest}
          run={intent.run}
          onClose={close}
          onRebase={() => setIntent({ to: 'retry', run: intent.run, purpose: 'rebase' })}
        />
      )}
      {intent?.to === 'retry' && (
        <RetryDialog quest={quest} run={intent.run} purpose={intent.purpose} onClose={close} />
      )}
      {(intent?.to === 'reject' || intent?.to === 'cancel') && (
        <StopDialog id={quest.id} verb={intent.to} onClose={close} />
      )}
    </Page>
  )
}
