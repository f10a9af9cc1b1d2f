import { t } from 'i18next'
import { Check, Play } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { useChange } from '@/api/cache'
import { answer, api } from '@/api/client'
import { useHarnesses, useProjects } from '@/api/queries'
import type { Harness } from '@/api/types'
import { formatList } from '@/lib/format'
import { overlay } from '@/lib/overlay'
import { href, navigate } from '@/lib/route'
import { useSaved } from '@/lib/store'
import { Action, Button } from '@/ui/Button'
import { Hint } from '@/ui/Fields'
import { Column, Page } from '@/ui/Page'
import { ErrorNotice, Loaded } from '@/ui/States'
import { isVerified, KeyForm, Preparation, usePreparation } from './settings/Readiness'

export function FirstRun() {
  return (
    <Page title={t('start.title')}>
      <Column>
        <div className="space-y-2 pt-2 sm:pt-6">
          <img src="/icon.svg" alt="" className="mb-4 size-10" />
          <h2 className="text-xl font-semibold">{t('start.headline')}</h2>
          <p className="text-muted max-w-xl text-base">{t('start.lead')}</p>
        </div>
        <Loaded query={useHarnesses()}>
          {(harnesses) =>
            harnesses.filter(({ name }) => name === 'dsh').map((dsh) => <Paths key={dsh.name} dsh={dsh} />)
          }
        </Loaded>
      </Column>
    </Page>
  )
}

function Paths({ dsh }: { dsh: Harness }) {
  const [samples, setSamples] = useSaved<string[]>('samples', [])
  const projects = useProjects().data?.filter(({ slug }) => !samples.includes(slug)) ?? []
  const demo = useChange(() => answer(api.POST('/v1/demo')), {
    done: ({ id, project }) => {
      setSamples([...samples, project])
      navigate(href(`/quests/${id}`))
    },
  })
  const preparation = usePreparation(dsh)
  const [demoAsked, setDemoAsked] = useState(false)
  const forDemo = { ...preparation, start: (node = false) => preparation.start(node, () => demo.mutate()) }
  const verified = isVerified(dsh)

  return (
    <>
      <section className="border-accent/20 bg-accent-soft space-y-3 rounded-xl border p-4">
        <div className="flex flex-wrap items-center gap-x-6 gap-y-3">
          <div className="flex-1 basis-64">
            <h3 className="text-base font-medium">{t('start.demo')}</h3>
            <Hint>{t('start.demoHint')}</Hint>
          </div>
          <Action
            look="primary"
            icon={Play}
            disabled={preparation.isPending}
            busy={(demoAsked && preparation.isPending) || demo.isPending}
            run={() => {
              setDemoAsked(true)
              if (verified) demo.mutate()
              else forDemo.start()
            }}
          >
            {t('start.tryDemo')}
          </Action>
        </div>
        {demoAsked && <Preparation request={forDemo} />}
        {demo.error && <ErrorNotice error={demo.error} />}
      </section>
      <section className="space-y-2.5">
        <h3 className="text-muted font-medium">{t('start.own')}</h3>
        <ol className="card divide-y rounded-xl">
          <Step
            number={1}
            done={projects.length > 0}
            title={t('start.repository')}
            hint={projects.length > 0 ? formatList(projects.map(({ name }) => name)) : t('projects.emptyHint')}
            action={<Button onClick={() => overlay.set('project')}>{t('projects.add')}</Button>}
          />
          <Step
            number={2}
            done={verified}
            title={t('start.harness', { harness: dsh.label })}
            hint={t(verified ? 'start.harnessReady' : 'start.harnessHint', {
              version: dsh.runtime?.version ?? dsh.pinned_version ?? '',
            })}
            action={
              !verified && (
                <Button
                  busy={preparation.isPending}
                  onClick={() => {
                    setDemoAsked(false)
                    preparation.start()
                  }}
                >
                  {t(dsh.runtime?.installed ? 'harness.verify' : 'harness.install')}
                </Button>
              )
            }
          >
            {!demoAsked && !verified && <Preparation request={preparation} />}
          </Step>
          <Step number={3} done={dsh.key?.source !== 'none'} title={t('start.key')} hint={t('start.keyHint')}>
            <KeyForm harness={dsh} />
          </Step>
          <Step
            number={4}
            title={t('start.quest')}
            hint={t('start.questHint')}
            action={
              <Button disabled={projects.length === 0} onClick={() => navigate(href('/quests/new'))}>
                {t('editor.new')}
              </Button>
            }
          />
        </ol>
      </section>
    </>
  )
}

interface StepProps {
  number: number
  done?: boolean
  title: string
  hint: string
  action?: ReactNode
  children?: ReactNode
}

function Step({ number, done, title, hint, action, children }: StepProps) {
  return (
    <li className="flex gap-3 p-4">
      <span
        className={`grid size-6 shrink-0 place-items-center rounded-full border text-xs font-medium ${done ? 'bg-good-soft text-good border-good/30' : 'text-muted border-edge'}`}
      >
        {done ? <Check role="img" aria-hidden={false} aria-label={t('common.done')} className="size-3.5" /> : number}
      </span>
      <div className="min-w-0 flex-1 space-y-3">
        <div className="flex flex-wrap items-center gap-x-6 gap-y-2">
          <div className="flex-1 basis-56">
            <p className="text-base font-medium">{title}</p>
            <Hint>{hint}</Hint>
          </div>
          {action}
        </div>
        {children}
      </div>
    </li>
  )
}
