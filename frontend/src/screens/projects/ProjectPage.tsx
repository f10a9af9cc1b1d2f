import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { WandSparkles } from 'lucide-react'
import { useState } from 'react'
import { toast } from 'sonner'
import { queryClient, useChange } from '@/api/cache'
import { answer, api } from '@/api/client'
import { useDisk, useUsage } from '@/api/queries'
import type { Project, Schemas } from '@/api/types'
import { SUBMIT } from '@/lib/commands'
import { formatBytes, formatList, formatNumber } from '@/lib/format'
import { href, navigate } from '@/lib/route'
import { useSaved } from '@/lib/store'
import { Action, Button } from '@/ui/Button'
import { ConfirmButton } from '@/ui/Dialog'
import { Checkbox, Field, Input, NumberInput } from '@/ui/Fields'
import { Column, Footer, Page, Row, Section } from '@/ui/Page'
import { ErrorNotice, Loaded } from '@/ui/States'
import { Code } from '@/ui/Text'
import { tidy } from '../editor/form'
import { HarnessField, LimitFields } from '../editor/Pickers'
import { Tokens } from '../quest/Spent'
import { actorName } from '../timeline/describe'
import { parseVariables, variableLines } from '../variables'
import { inspect, ProjectList } from './terms'

const ofProject = (slug: string) => ({ params: { path: { slug } } })

export function ProjectPage({ slug }: { slug: string }) {
  const project = useQuery({
    queryKey: ['projects', slug],
    queryFn: () => answer(api.GET('/v1/projects/{slug}', ofProject(slug))),
  })
  const quests = <Button onClick={() => navigate(href('/quests', { project: slug }))}>{t('list.title')}</Button>
  return (
    <Page
      title={project.data?.name ?? slug}
      parent={{ label: t('projects.title'), to: href('/projects') }}
      actions={quests}
    >
      <Loaded query={project}>{(loaded) => <ProjectForm project={loaded} />}</Loaded>
    </Page>
  )
}

const formOf = (project: Project) => ({
  ...project,
  env: variableLines(project.env),
  standing_daily_tokens: project.standing?.daily_tokens ?? 0,
})
type Edits = Partial<Pick<ReturnType<typeof formOf>, keyof Schemas['ProjectChange']>>

function ProjectForm({ project }: { project: Project }) {
  const [edits, setEdits] = useSaved<Edits | undefined>(`project.${project.slug}.${project.path}`, undefined)
  const form = { ...formOf(project), ...edits }
  const set = (changes: typeof edits) => setEdits({ ...edits, ...changes })
  const [standing, setStanding] = useState(form.standing_daily_tokens > 0)
  const spent = useUsage().data?.projects.find((each) => each.project === project.slug)

  const save = useChange(
    () =>
      answer(
        api.PATCH('/v1/projects/{slug}', {
          ...ofProject(project.slug),
          body: { ...tidy(edits ?? {}), env: edits?.env && parseVariables(edits.env) },
        }),
      ),
    {
      done: (saved) => {
        queryClient.setQueryData(['projects', saved.slug], saved)
        setEdits(undefined)
        toast(t('common.saved'))
      },
    },
  )
  const suggest = useChange(() => inspect(project.path), {
    toast: true,
    done: ({ suggestion }) => {
      if (!suggestion?.sources.length) return void toast(t('projects.nothingSuggested'))
      const merged = (name: 'setup' | 'checks' | 'network') => [...new Set([...form[name], ...suggestion[name]])]
      set({
        setup: merged('setup'),
        checks: merged('checks'),
        network: merged('network'),
        env: variableLines({ ...suggestion.env, ...parseVariables(form.env) }),
      })
      toast(t('projects.suggested', { sources: formatList(suggestion.sources) }))
    },
  })
  function discard() {
    setEdits(undefined)
    setStanding(!!project.standing)
  }
  const lists = (...names: Parameters<typeof ProjectList>[0]['name'][]) => (
    <div className="space-y-4">
      {names.map((name) => (
        <ProjectList key={name} name={name} items={form[name]} onChange={(items) => set({ [name]: items })} />
      ))}
    </div>
  )

  return (
    <>
      <Column>
        <p>
          <Code>{project.path}</Code>
        </p>
        <div className="grid gap-3 sm:grid-cols-2">
          <Field label={t('common.name')}>
            <Input value={form.name} onChange={(name) => set({ name })} />
          </Field>
          <Field label={t('field.branch')}>
            <Input value={form.branch} placeholder={t('editor.checkedOut')} onChange={(branch) => set({ branch })} />
          </Field>
          <HarnessField value={form.harness} onChange={(harness) => set({ harness })} />
          <LimitFields value={form} onChange={set} />
        </div>
        <Section
          title={t('projects.commands')}
          actions={
            <Button icon={WandSparkles} busy={suggest.isPending} onClick={() => suggest.mutate()}>
              {t('projects.suggest')}
            </Button>
          }
        >
          {lists('setup', 'checks')}
        </Section>
        <Section title={t('projects.access')} hint={t('projects.accessHint')}>
          {lists('network', 'copy', 'read_paths', 'env')}
        </Section>
        <Section title={t('standing.title')}>
          <Checkbox
            checked={standing}
            hint={t('standing.hint')}
            onChange={(on) => {
              setStanding(on)
              set({ standing_daily_tokens: on ? project.token_budget : 0 })
            }}
          >
            {t('standing.allow')}
          </Checkbox>
          {standing && (
            <Field
              label={t('standing.budget')}
              hint={
                project.standing &&
                t('standing.used', {
                  actor: actorName(project.standing.granted_by),
                  amount: formatNumber(spent?.standing_tokens_today ?? 0),
                })
              }
            >
              <NumberInput
                className="control max-w-48"
                value={form.standing_daily_tokens || undefined}
                onChange={(tokens = 0) => set({ standing_daily_tokens: tokens })}
              />
            </Field>
          )}
        </Section>
        <Upkeep project={project} spent={spent} />
      </Column>
      {save.error && <ErrorNotice error={save.error} className="m-3" />}
      <Footer hint={t(edits ? 'projects.unsaved' : 'projects.voids')}>
        {edits && (
          <Button look="quiet" onClick={discard}>
            {t('editor.discard')}
          </Button>
        )}
        <Action look="primary" keys={SUBMIT} disabled={!edits} busy={save.isPending} run={() => save.mutate()}>
          {t('common.save')}
        </Action>
      </Footer>
    </>
  )
}

function Upkeep({ project: { slug }, spent }: { project: Project; spent?: Schemas['ProjectUsage'] }) {
  const disk = useDisk().data
  const clear = useChange(() => api.DELETE('/v1/projects/{slug}/cache', ofProject(slug)), { toast: true })
  async function remove() {
    await api.DELETE('/v1/projects/{slug}', ofProject(slug))
    navigate(href('/projects'))
  }
  return (
    <div className="card divide-y">
      <Row title={t('usage.title')}>{spent && <Tokens {...spent} />}</Row>
      <Row title={t('projects.cache')} hint={t('projects.cacheHint')}>
        {disk && formatBytes(disk.caches[slug] ?? 0)}
        <Button busy={clear.isPending} onClick={() => clear.mutate()}>
          {t('projects.clear')}
        </Button>
      </Row>
      <Row title={t('projects.remove')} hint={t('projects.removeHint')}>
        <ConfirmButton
          label={t('common.remove')}
          title={t('projects.remove')}
          hint={t('projects.removeHint')}
          run={remove}
        />
      </Row>
    </div>
  )
}
