import { t } from 'i18next'
import { Archive, CircleSlash, CircleStop, FileDown, Pencil, RotateCw, Undo2 } from 'lucide-react'
import { useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, ofQuest } from '@/api/client'
import { download } from '@/api/desktop'
import { patchDownload, type Run } from '@/api/evidence'
import { remember } from '@/api/queries'
import type { Quest, Status } from '@/api/types'
import { SUBMIT } from '@/lib/commands'
import { href, navigate } from '@/lib/route'
import { Action } from '@/ui/Button'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Field, TextArea } from '@/ui/Fields'
import { Menu } from '@/ui/Menu'
import { NEEDS_YOU } from '@/ui/Status'
import type { RetryPurpose } from '../approval/RetryDialog'
import { canAccept, type View } from './attempts'
import { Next } from './Next'

/** The dialog that is open. It holds its attempt, so that no event can swap it for another. */
export type Intent =
  { to: 'accept'; run: Run } | { to: 'retry'; run?: Run; purpose: RetryPurpose } | { to: 'reject' | 'cancel' }

export const RETRYABLE: Status[] = ['awaiting_result_confirmation', 'failed', 'rejected', 'cancelled']

export function Actions({
  quest,
  run,
  view,
  open,
}: {
  quest: Quest
  run?: Run
  view: View
  open: (intent: Intent) => void
}) {
  const { id } = quest
  const is = (...statuses: Status[]) => statuses.includes(quest.status)
  const save = useChange(download, { toast: true })
  const withdraw = useChange(() => answer(api.POST('/v1/quests/{id}/withdraw', ofQuest(id))), {
    done: remember,
    toast: true,
  })
  const edit = () => navigate(href(`/quests/${id}/edit`))
  const retry = (purpose: RetryPurpose) => () => open({ to: 'retry', run, purpose })
  const reviewing = run && view !== 'compare' && canAccept(quest, run) && run

  return (
    <>
      {!is('draft', ...NEEDS_YOU) && <Next quest={quest} />}
      {is('draft', 'awaiting_approval') && (
        <Action look={is('draft') ? 'primary' : 'plain'} keys="e" run={edit}>
          {t(is('draft') ? 'quest.finishDraft' : 'quest.edit')}
        </Action>
      )}
      {is('approved') && (
        <Action icon={Undo2} busy={withdraw.isPending} run={() => withdraw.mutate()}>
          {t('quest.withdraw')}
        </Action>
      )}
      {is('approved', 'queued', 'running') && (
        <Action icon={CircleStop} keys="x" run={() => open({ to: 'cancel' })}>
          {t('quest.cancel')}
        </Action>
      )}
      {reviewing ? (
        <>
          <Action keys="r" run={retry('changes')}>
            {t('retry.title.changes')}
          </Action>
          <Action
            look={view === 'plan' ? 'plain' : 'primary'}
            keys={view === 'plan' ? undefined : SUBMIT}
            run={() => open({ to: 'accept', run: reviewing })}
          >
            {t('quest.accept')}
          </Action>
        </>
      ) : (
        is(...RETRYABLE) && (
          <Action look={is('failed') ? 'primary' : 'plain'} keys="r" run={retry('retry')}>
            {t('retry.title.retry')}
          </Action>
        )
      )}
      <Menu
        items={[
          is('approved', ...RETRYABLE) && { label: t('quest.edit'), icon: Pencil, keys: 'e', run: edit },
          reviewing && { label: t('retry.title.retry'), icon: RotateCw, run: retry('retry') },
          is('draft', 'awaiting_approval', 'awaiting_result_confirmation', 'failed') && {
            label: t('quest.reject'),
            icon: CircleSlash,
            keys: 'x',
            run: () => open({ to: 'reject' }),
          },
          !!run?.change?.files && {
            label: t('review.savePatch'),
            icon: FileDown,
            run: () => save.mutate(patchDownload(run)),
          },
          {
            label: t('quest.export'),
            icon: Archive,
            run: () => save.mutate({ path: `/v1/quests/${id}/bundle`, name: `quest-${id}.zip` }),
          },
        ]}
      />
    </>
  )
}

export function StopDialog({ id, verb, onClose }: Closable & { id: number; verb: 'reject' | 'cancel' }) {
  const [reason, setReason] = useState('')
  const stop = useChange(() => answer(api.POST(`/v1/quests/{id}/${verb}`, { ...ofQuest(id), body: { reason } })), {
    done: (stopped) => {
      remember(stopped)
      onClose()
    },
  })
  return (
    <Dialog
      title={t(`stop.${verb}`, { id })}
      onClose={onClose}
      request={stop}
      submit={{ label: t(`quest.${verb}`), danger: true, run: () => stop.mutate() }}
    >
      <Field label={t('stop.reason')} hint={t(`stop.${verb}Hint`)}>
        <TextArea minRows={2} value={reason} onChange={setReason} />
      </Field>
    </Dialog>
  )
}
