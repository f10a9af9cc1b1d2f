import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, ofQuest } from '@/api/client'
import { useNotes, type Run } from '@/api/evidence'
import { cardQuery, remember } from '@/api/queries'
import type { Quest, Schedule } from '@/api/types'
import { toggled, useFields } from '@/lib/hooks'
import { href, navigate } from '@/lib/route'
import { useSaved, useStore } from '@/lib/store'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Checkbox, Field, TextArea } from '@/ui/Fields'
import { Fold } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { Code, Visible } from '@/ui/Text'
import { HarnessField } from '../editor/Pickers'
import { asFeedback, draftOf, withComment } from '../review/comments'
import { asSchedule, Cautions, riskConfirmed, RiskField, ScheduleFields, useReading } from './Consent'
import { Terms } from './Terms'

/** Why the person opened it, which decides what is filled in. */
export type RetryPurpose = 'retry' | 'changes' | 'hosts' | 'rebase'

interface RetryProps extends Closable {
  quest: Quest
  /** Absent when the Quest was rejected or cancelled before it ever ran. */
  run?: Run
  purpose: RetryPurpose
}

export function RetryDialog(props: RetryProps) {
  return props.run ? <WithComments {...props} run={props.run} /> : <RetryForm {...props} comments="" />
}

function WithComments(props: RetryProps & { run: Run }) {
  const { query } = useNotes(props.run)
  const draft = useStore(draftOf(props.run))
  return (
    <Loaded query={query}>
      {(notes) => <RetryForm {...props} comments={asFeedback(withComment(notes.comments, draft))} />}
    </Loaded>
  )
}

function RetryForm({ quest, run, purpose, comments, onClose }: RetryProps & { comments: string }) {
  const canContinue = !!run?.change?.files
  const [note, setNote] = useSaved(`feedback.${run?.dispatch_id ?? quest.created_at}`, '')
  const [schedule, setSchedule] = useFields<Schedule>({})
  const [typed, setTyped] = useState('')
  const compared = quest.compare.length > 0 && purpose === 'changes'
  const [{ harness, hosts, resume }, set] = useFields({
    harness: compared && run ? run.harness : '',
    hosts: purpose === 'hosts' && run ? run.refused_hosts : [],
    resume: canContinue && purpose === 'changes',
  })
  const amendment = {
    harness: harness || undefined,
    model: compared && harness === run?.harness ? run.model : undefined,
    allow_hosts: hosts.length > 0 ? hosts : undefined,
  }
  const query = useQuery({ ...cardQuery(quest.id, amendment), placeholderData: keepPreviousData })
  const card = query.data
  // The card's own digest also changes with what the person chooses here.
  const reading = useReading(quest.digest)
  const feedback = [note.trim(), comments].filter(Boolean).join('\n\n')
  const from = resume ? { continue_from: run?.number } : { fresh: true }

  const retry = useChange(
    (digest: string) =>
      answer(
        api.POST('/v1/quests/{id}/retry', {
          ...ofQuest(quest.id),
          body: { digest, feedback, ...from, ...amendment, ...asSchedule(schedule) },
        }),
      ),
    {
      done: (retried) => {
        remember(retried)
        setNote('')
        onClose()
        navigate(href(`/quests/${quest.id}`))
      },
    },
  )
  const ready =
    card &&
    !query.isPlaceholderData &&
    !card.problem &&
    !reading.outdated &&
    riskConfirmed(card, typed) &&
    (purpose !== 'changes' || feedback)

  return (
    <Dialog
      wide
      title={t(`retry.title.${purpose}`)}
      onClose={onClose}
      request={retry}
      submit={{ label: t('retry.submit'), disabled: !ready, run: () => card && retry.mutate(card.digest) }}
    >
      <Field label={t('retry.feedback')} hint={t('retry.hint')}>
        <TextArea minRows={3} maxRows={12} placeholder={t('retry.example')} value={note} onChange={setNote} />
      </Field>
      {comments && (
        <Fold open summary={t('retry.comments')}>
          <pre className="verbatim bg-sunken rounded-lg border p-3 text-xs">
            <Visible>{comments}</Visible>
          </pre>
        </Fold>
      )}
      <div className="grid items-start gap-4 sm:grid-cols-2">
        <HarnessField unchanged={t('retry.sameHarness')} value={harness} onChange={(name) => set({ harness: name })} />
        {canContinue && (
          <div className="sm:pt-6">
            <Checkbox
              checked={resume}
              onChange={(checked) => set({ resume: checked })}
              hint={t(resume ? 'retry.continueHint' : 'retry.freshHint')}
            >
              {t('retry.continue', { number: run.number })}
            </Checkbox>
          </div>
        )}
      </div>
      {run?.refused_hosts.map((host) => (
        <Checkbox key={host} checked={hosts.includes(host)} onChange={() => set({ hosts: toggled(hosts, host) })}>
          {t('retry.allow')} <Code>{host}</Code>
        </Checkbox>
      ))}
      <Loaded query={query}>
        {(loaded) => (
          <>
            {reading.notice}
            <Cautions card={loaded} />
            <Fold summary={t('quest.terms')} open={loaded.changed.length > 0 || !loaded.previous || reading.outdated}>
              <Terms {...loaded} />
            </Fold>
            <ScheduleFields value={schedule} onChange={setSchedule} cards={[loaded]} />
            {!riskConfirmed(loaded) && <RiskField id={quest.id} value={typed} onChange={setTyped} />}
          </>
        )}
      </Loaded>
    </Dialog>
  )
}
