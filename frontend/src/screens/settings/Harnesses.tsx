import { useQuery } from '@tanstack/react-query'
import clsx from 'clsx'
import { t } from 'i18next'
import { KeyRound, Plus, RefreshCw, ShieldCheck } from 'lucide-react'
import { useEffect, useRef, useState } from 'react'
import { toast } from 'sonner'
import { useChange } from '@/api/cache'
import { answer, api, named } from '@/api/client'
import { useHarnesses } from '@/api/queries'
import type { Harness } from '@/api/types'
import { localize } from '@/i18n/server'
import { formatMoment } from '@/lib/format'
import { useRoute } from '@/lib/route'
import { Button } from '@/ui/Button'
import { ConfirmButton } from '@/ui/Dialog'
import { Badge, Notice } from '@/ui/Notice'
import { Fold, Row, Section } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { Visible } from '@/ui/Text'
import { HarnessDialog } from './HarnessDialog'
import { Findings, isVerified, KeyForm, Preparation, usePreparation } from './Readiness'

export function Harnesses() {
  const [adding, setAdding] = useState(false)
  const add = (
    <Button icon={Plus} onClick={() => setAdding(true)}>
      {t('harness.add')}
    </Button>
  )
  return (
    <Section title={t('harnesses.title')} hint={t('harnesses.hint')} actions={add}>
      <Loaded query={useHarnesses()}>
        {(harnesses) => harnesses.map((harness) => <HarnessCard key={harness.name} harness={harness} />)}
      </Loaded>
      {adding && <HarnessDialog onClose={() => setAdding(false)} />}
    </Section>
  )
}

function HarnessCard({ harness }: { harness: Harness }) {
  const { name, label, runtime, key, preset, pinned_version: pinned, rejected_lines: rejected } = harness
  const [editing, setEditing] = useState(false)
  const wanted = useRoute().params.harness === name
  const card = useRef<HTMLElement>(null)
  useEffect(() => {
    if (wanted) card.current?.scrollIntoView({ block: 'nearest' })
  }, [wanted])
  // Decided once, so that storing a key does not fold the answer away.
  const [keyOpen] = useState(wanted || (runtime?.installed && key?.source === 'none' && name === 'dsh'))
  const prepare = usePreparation(harness)
  const sync = useChange(() => answer(api.POST('/v1/harnesses/{name}/sync', named(name))), {
    toast: true,
    done: (counts) => toast(t('harness.synced', counts)),
  })
  const facts = runtime
    ? [
        runtime.version &&
          t(runtime.version === pinned ? 'harness.atPin' : 'harness.version', { version: runtime.version }),
        pinned && pinned !== runtime.version && t('harness.pinned', { version: pinned }),
        harness.model,
        harness.base_url,
      ]
    : [`${t('harness.outbox')} ${harness.outbox}`, `${t('harness.inbox')} ${harness.inbox}`]
  const title = (
    <>
      <span className="text-base">{label}</span>
      <State harness={harness} />
      {key && key.source !== 'none' && <Badge icon={KeyRound}>{t('key.present')}</Badge>}
    </>
  )

  return (
    <section ref={card} aria-label={label} className={clsx('card scroll-my-6', wanted && 'border-accent/50')}>
      <Row title={title} hint={facts.filter(Boolean).join(' · ')}>
        {runtime ? (
          <Button busy={prepare.isPending} onClick={() => prepare.start()}>
            {t(runtime.installed || !preset ? 'harness.verify' : 'harness.install')}
          </Button>
        ) : (
          <Button icon={RefreshCw} busy={sync.isPending} onClick={() => sync.mutate()}>
            {t('harness.sync')}
          </Button>
        )}
        <Button onClick={() => setEditing(true)}>{t('harness.configure')}</Button>
        {!preset && (
          <ConfirmButton
            label={t('common.remove')}
            title={t('harness.remove', { name })}
            hint={t('harness.removeHint')}
            run={() => api.DELETE('/v1/harnesses/{name}', named(name))}
          />
        )}
      </Row>
      <div className="space-y-2 px-4 pb-3 empty:hidden">
        <Preparation request={prepare} />
        {harness.sync_error && (
          <Notice tone="bad" title={t('harness.syncError')}>
            {localize(harness.sync_error)}
          </Notice>
        )}
        {key && (
          <Fold summary={t('key.title')} open={keyOpen || undefined}>
            <KeyForm harness={harness} />
          </Fold>
        )}
        {runtime?.verification && (
          <Fold
            summary={t('harness.verifiedAt', { at: formatMoment(runtime.verification.at) })}
            open={!runtime.verification.passed || undefined}
          >
            <Findings findings={runtime.verification.findings} />
          </Fold>
        )}
        {rejected > 0 && (
          <Fold open summary={t('harness.rejected', { count: rejected })}>
            <RejectedLines name={name} />
          </Fold>
        )}
      </div>
      {editing && <HarnessDialog harness={harness} onClose={() => setEditing(false)} />}
    </section>
  )
}

function State({ harness }: { harness: Harness }) {
  const { runtime } = harness
  if (!runtime) return <Badge tone="warn">{t('harness.driver.jsonl')}</Badge>
  if (!runtime.installed) return <Badge>{t('harness.notInstalled')}</Badge>
  if (!runtime.verification) return <Badge>{t('harness.notVerified')}</Badge>
  return isVerified(harness) ? (
    <Badge tone="good" icon={ShieldCheck}>
      {t('harness.verified')}
    </Badge>
  ) : (
    <Badge tone="bad">{t('problem.unverified')}</Badge>
  )
}

function RejectedLines({ name }: { name: string }) {
  const lines = useQuery({
    queryKey: ['harnesses', name, 'rejected'],
    queryFn: () => answer(api.GET('/v1/harnesses/{name}/rejected', named(name))),
  })
  return (
    <Loaded query={lines}>
      {({ items, next_cursor: more }) => (
        <ul tabIndex={0} className="card max-h-72 divide-y overflow-auto text-xs">
          {items.map(({ id, line, cause, text }) => (
            <li key={id} className="px-3 py-2">
              <p>
                <span className="text-warn font-medium">{t('harness.line', { line })}</span>{' '}
                <Visible>{localize(cause)}</Visible>
              </p>
              <code className="text-muted block truncate">
                <Visible code>{text}</Visible>
              </code>
            </li>
          ))}
          {more && <li className="text-muted px-3 py-2">{t('harness.newestOnly', { amount: items.length })}</li>}
        </ul>
      )}
    </Loaded>
  )
}
