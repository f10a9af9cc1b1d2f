import { useMutationState } from '@tanstack/react-query'
import { t } from 'i18next'
import { useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, named } from '@/api/client'
import { progress } from '@/api/events'
import { Problem, problemCode } from '@/api/problem'
import type { Finding, Harness } from '@/api/types'
import { localize } from '@/i18n/server'
import { useStore } from '@/lib/store'
import { Button } from '@/ui/Button'
import { ConfirmButton } from '@/ui/Dialog'
import { Field, Input } from '@/ui/Fields'
import { RemedyButton } from '@/ui/RemedyButton'
import { CheckAgain, ErrorNotice } from '@/ui/States'
import { Verdict } from '@/ui/Status'
import { Sentence } from '@/ui/Text'

export const isVerified = (harness: Harness) => !!harness.runtime?.verification?.passed

/** Installs a harness if it is missing, and proves its sandbox. It goes on, and shows again, if the person looks elsewhere. */
export function usePreparation({ name, runtime, preset }: Harness) {
  const key = ['preparation', name]
  const { mutate } = useChange(
    async (node: boolean) => {
      const announce = (job: 'install' | 'verify') =>
        progress.set({ ...progress.get(), [name]: { harness: name, job, message: '' } })
      if (preset && (!runtime?.installed || node)) {
        announce('install')
        await api.POST('/v1/harnesses/{name}/install', { params: { path: { name }, query: { node } } })
      }
      announce('verify')
      const { verification } = await answer(api.POST('/v1/harnesses/{name}/verify', named(name)))
      if (verification?.passed) return
      const failed = verification?.findings.find(({ ok, optional }) => !ok && !optional)
      throw new Problem({ code: 'unverified', message: failed?.detail ?? failed?.title ?? '', remedy: failed?.remedy })
    },
    { key },
  )
  const latest = useMutationState({ filters: { mutationKey: key } }).at(-1)
  return {
    name,
    isPending: latest?.status === 'pending',
    error: latest?.error,
    /** Whether the person has allowed downloading Node. */
    node: latest?.variables === true,
    start: (node = false, onSuccess?: () => void) => mutate(node, { onSuccess }),
  }
}

/** How a preparation is going, or why it stopped. */
export function Preparation({ request }: { request: ReturnType<typeof usePreparation> }) {
  const step = useStore(progress)[request.name]
  if (request.error) {
    const needsNode = problemCode(request.error) === 'node_missing'
    const again = (
      <Button look={needsNode ? 'primary' : 'plain'} onClick={() => request.start(needsNode || request.node)}>
        {t(needsNode ? 'harness.getNode' : 'common.tryAgain')}
      </Button>
    )
    return <ErrorNotice error={request.error} actions={again} />
  }
  if (!request.isPending || !step) return null
  return (
    <output className="block space-y-1.5">
      <span className="flex justify-between gap-4 text-xs">
        <span className="shrink-0 font-medium">{t(`harness.${step.job}Running`)}</span>
        <span className="text-muted truncate">{localize(step.message)}</span>
      </span>
      <span className="bg-active block h-1 overflow-hidden rounded-full">
        <span
          className={`bg-brand block h-full transition-[width] ${step.total ? '' : 'animate-pulse'}`}
          style={{ width: `${step.total ? ((step.done ?? 0) / step.total) * 100 : 100}%` }}
        />
      </span>
    </output>
  )
}

export function Findings({ findings }: { findings: Finding[] }) {
  return (
    <ul className="card divide-y">
      {findings.map(({ title, ok, optional, detail, remedy }, index) => (
        <li key={index} className="flex gap-2.5 px-3.5 py-2.5">
          <Verdict ok={ok} optional={optional} />
          <div className="min-w-0 flex-1">
            <p className="font-medium">{localize(title)}</p>
            {[detail, !ok && remedy].map(
              (text) =>
                text && (
                  <p key={text} className="verbatim text-muted text-xs">
                    <Sentence>{localize(text)}</Sentence>
                  </p>
                ),
            )}
          </div>
          {!ok && <RemedyButton remedy={remedy} />}
        </li>
      ))}
    </ul>
  )
}

/** Why the keyring cannot say whether it holds a key, which is not the same as holding none. */
export const keyringTrouble = (harness?: Harness) =>
  harness?.key?.problem?.code.startsWith('keyring_') ? new Problem(harness.key.problem) : undefined

export function KeyForm({ harness }: { harness: Harness }) {
  const { name, label, key } = harness
  const [secret, setSecret] = useState('')
  const store = useChange(() => api.PUT('/v1/keys/{name}', { ...named(name), body: { key: secret.trim() } }), {
    done: () => setSecret(''),
  })
  const trouble = keyringTrouble(harness)
  return (
    <form
      className="space-y-2"
      onSubmit={(event) => {
        event.preventDefault()
        store.mutate()
      }}
    >
      <Field
        label={t('key.label', { harness: label })}
        hint={t(`key.${key?.source ?? 'none'}`, { variable: key?.variable ?? '' })}
      >
        <div className="flex items-center gap-2">
          <Input
            type="password"
            value={secret}
            onChange={setSecret}
            placeholder={key?.source === 'keyring' ? '••••••••••••' : t('key.paste')}
          />
          <Button type="submit" disabled={!secret.trim()} busy={store.isPending}>
            {t('key.store')}
          </Button>
          {key?.source === 'keyring' && (
            <ConfirmButton
              label={t('common.remove')}
              title={t('key.remove', { harness: label })}
              hint={t('key.removeHint')}
              run={() => api.DELETE('/v1/keys/{name}', named(name))}
            />
          )}
        </div>
      </Field>
      {store.error ? (
        <ErrorNotice error={store.error} />
      ) : (
        trouble && <ErrorNotice error={trouble} actions={<CheckAgain />} />
      )}
    </form>
  )
}
