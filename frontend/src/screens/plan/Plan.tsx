import { useQueries } from '@tanstack/react-query'
import { t } from 'i18next'
import { Pencil } from 'lucide-react'
import { useMemo, useState } from 'react'
import { useChange } from '@/api/cache'
import { api, ofQuest } from '@/api/client'
import { cardQuery, useQuests } from '@/api/queries'
import type { Schedule, Summary } from '@/api/types'
import { SUBMIT } from '@/lib/commands'
import { toggled, useFields, useSettled } from '@/lib/hooks'
import { href, navigate } from '@/lib/route'
import { Action, Button } from '@/ui/Button'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Column, Footer } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { asSchedule, Cautions, riskConfirmed, RiskField, ScheduleFields, useReading } from '../approval/Consent'
import { Terms } from '../approval/Terms'
import { QuestRow } from '../QuestRow'
import { Graph } from './Graph'

export default function Plan({ id }: { id: number }) {
  return <Loaded query={useQuests({ plan: id, limit: 1000 })}>{(quests) => <Proposals newestFirst={quests} />}</Loaded>
}

function Proposals({ newestFirst }: { newestFirst: Summary[] }) {
  const quests = useMemo(() => newestFirst.toReversed(), [newestFirst])
  const [leftOut, setLeftOut] = useState<number[]>([])
  const [approving, setApproving] = useState<number[]>()
  const pending = quests.filter(({ status }) => status === 'awaiting_approval').map(({ id }) => id)
  const chosen = pending.filter((id) => !leftOut.includes(id))

  return (
    <>
      <Column wide>
        <Graph quests={quests} />
        <ul className="card overflow-hidden">
          {quests.map((quest) => (
            <li key={quest.id} className="flex items-center not-last:border-b [&_a]:border-0">
              {pending.length > 0 && (
                <input
                  type="checkbox"
                  aria-label={t('plan.include', { id: quest.id })}
                  disabled={!pending.includes(quest.id)}
                  checked={chosen.includes(quest.id)}
                  onChange={() => setLeftOut(toggled(leftOut, quest.id))}
                  className="mr-1 ml-4 size-3.5"
                />
              )}
              <div className="min-w-0 flex-1">
                <QuestRow quest={quest} />
              </div>
              {pending.length > 0 && (
                <Button
                  look="quiet"
                  icon={Pencil}
                  className="mr-2"
                  disabled={!pending.includes(quest.id)}
                  label={t('plan.edit', { id: quest.id })}
                  onClick={() => navigate(href(`/quests/${quest.id}/edit`))}
                />
              )}
            </li>
          ))}
        </ul>
      </Column>
      {pending.length > 0 && (
        <Footer hint={t('plan.hint')}>
          <Action look="primary" keys={SUBMIT} disabled={chosen.length === 0} run={() => setApproving(chosen)}>
            {t('plan.read', { count: chosen.length })}
          </Action>
        </Footer>
      )}
      {approving && <ApproveMany ids={approving} onClose={() => setApproving(undefined)} />}
    </>
  )
}

/** Every card in full, and then one approval for each digest. */
function ApproveMany({ ids, onClose }: Closable & { ids: number[] }) {
  const queries = useQueries({ queries: ids.map((id) => cardQuery(id)) })
  const cards = queries.flatMap(({ data }) => data ?? [])
  const complete = cards.length === ids.length
  const armed = useSettled(complete, 600, false)
  const reading = useReading(complete ? cards.map(({ digest }) => digest).join() : undefined)
  const [schedule, setSchedule] = useFields<Schedule>({})
  const [typed, setTyped] = useFields<Record<number, string>>({})
  // After a refusal halfway, the button goes on with the rest.
  const [approved] = useState(() => new Set<number>())

  const approve = useChange(
    async () => {
      for (const { quest_id: id, digest } of cards.filter((card) => !approved.has(card.quest_id))) {
        await api.POST('/v1/quests/{id}/approve', { ...ofQuest(id), body: { digest, ...asSchedule(schedule) } })
        approved.add(id)
      }
    },
    { done: onClose },
  )
  const ready =
    armed && !reading.outdated && cards.every((card) => !card.problem && riskConfirmed(card, typed[card.quest_id]))

  return (
    <Dialog
      wide
      title={t('plan.read', { count: ids.length })}
      onClose={onClose}
      request={approve}
      submit={{ label: t('plan.approve', { count: ids.length }), disabled: !ready, run: () => approve.mutate() }}
    >
      {reading.notice}
      <ScheduleFields value={schedule} onChange={setSchedule} cards={cards} />
      {queries.map((query, index) => (
        <section key={ids[index]} className="space-y-3 border-t pt-4">
          <p className="text-muted text-xs">#{ids[index]}</p>
          <Loaded query={query}>
            {(card) => (
              <>
                <Cautions card={card} />
                <Terms {...card} />
                {!riskConfirmed(card) && (
                  <RiskField
                    id={card.quest_id}
                    value={typed[card.quest_id] ?? ''}
                    onChange={(text) => setTyped({ [card.quest_id]: text })}
                  />
                )}
              </>
            )}
          </Loaded>
        </section>
      ))}
    </Dialog>
  )
}
