import { t } from 'i18next'
import { useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, ofQuest } from '@/api/client'
import { useNotes, type Run } from '@/api/evidence'
import { problemCode } from '@/api/problem'
import { remember, useHarnessLabel } from '@/api/queries'
import type { Quest } from '@/api/types'
import { Button } from '@/ui/Button'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Checkbox } from '@/ui/Fields'
import { Notice } from '@/ui/Notice'
import { CodeList } from '@/ui/States'
import { LineCounts, Visible } from '@/ui/Text'

type Delivery = 'merge' | 'branch'

const UNMERGEABLE = ['merge_conflict', 'uncommitted_overlap', 'head_moved', 'no_branch', 'not_writable']

export function AcceptDialog({
  quest,
  run,
  onClose,
  onRebase,
}: Closable & { quest: Quest; run: Run; onRebase: () => void }) {
  const label = useHarnessLabel()
  const notes = useNotes(run).query
  const [deliver, setDeliver] = useState<Delivery>('merge')
  const [despiteChecks, setDespiteChecks] = useState(false)
  const failed = run.checks.filter((check) => check.exit_code !== 0).map((check) => check.command)
  const met = notes.data?.criteria_met ?? []
  const changes = !run.self_reported && !!run.change?.files && run.change

  const accept = useChange(
    (how: Delivery) =>
      answer(
        api.POST('/v1/quests/{id}/accept', {
          ...ofQuest(quest.id),
          body: { attempt: run.number, deliver: how, accept_failed_checks: despiteChecks, criteria_met: met },
        }),
      ),
    {
      done: (accepted) => {
        remember(accepted)
        onClose()
      },
    },
  )
  const problem = problemCode(accept.error)
  const waysOut = problem && UNMERGEABLE.includes(problem) && (
    <>
      {problem === 'merge_conflict' && <Button onClick={onRebase}>{t('retry.title.rebase')}</Button>}
      <Button onClick={() => accept.mutate('branch')}>{t('accept.branch')}</Button>
    </>
  )

  return (
    <Dialog
      title={t('accept.title', { number: run.number })}
      onClose={onClose}
      request={accept}
      actions={waysOut}
      submit={{
        label: t('accept.submit'),
        disabled: notes.isPending || (failed.length > 0 && !despiteChecks),
        run: () => accept.mutate(deliver),
      }}
    >
      <p className="text-muted flex flex-wrap items-center gap-x-3">
        <span>
          <Visible code>{[label(run.harness), run.model].filter(Boolean).join(' · ')}</Visible>
        </span>
        {changes && <span>{t('review.files', { count: changes.files, amount: changes.files })}</span>}
        {changes && <LineCounts {...changes} />}
        <span>{t('accept.criteria', { met: met.length, total: run.acceptance_criteria.length })}</span>
      </p>
      {failed.length > 0 && (
        <Notice tone="warn" title={t('accept.failedChecks', { count: failed.length })}>
          <CodeList items={failed} />
          <div className="pt-1.5">
            <Checkbox checked={despiteChecks} onChange={setDespiteChecks}>
              {t('accept.despite')}
            </Checkbox>
          </div>
        </Notice>
      )}
      {changes ? (
        (['merge', 'branch'] as const).map((how) => (
          <Checkbox
            key={how}
            radio="deliver"
            checked={deliver === how}
            onChange={() => setDeliver(how)}
            hint={t(`accept.${how}Hint`)}
          >
            <span className="font-medium">{t(`accept.${how}`, { branch: run.branch })}</span>
          </Checkbox>
        ))
      ) : (
        <p>{t('accept.recordOnly')}</p>
      )}
      {!!notes.data?.comments.length && <Notice title={t('accept.unsent')} />}
    </Dialog>
  )
}
