import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { useChange } from '@/api/cache'
import { answer, api, ofQuest } from '@/api/client'
import { questQuery, remember, useProjects } from '@/api/queries'
import type { Project, Quest } from '@/api/types'
import { SUBMIT } from '@/lib/commands'
import { href, navigate } from '@/lib/route'
import { useSaved } from '@/lib/store'
import { offerUndo } from '@/lib/undo'
import { Action, Button } from '@/ui/Button'
import { Checkbox, Field, Input, Select, TextArea } from '@/ui/Fields'
import { ListEditor, withoutBlanks } from '@/ui/ListEditor'
import { Notice } from '@/ui/Notice'
import { Fold, Footer, Page } from '@/ui/Page'
import { ErrorNotice, Loaded } from '@/ui/States'
import { NoProjects, useUsualProject } from '../projects/usual'
import { blankForm, RISKS, template, TEMPLATES, tidy, type Form } from './form'
import { ChoiceFields, Comparisons, LimitFields, Prerequisites, ProjectField } from './Pickers'

const NO_EDITS: Partial<Form> = {}

export function Editor({ id }: { id?: number }) {
  const projects = useProjects()
  const quest = useQuery({ ...questQuery(id ?? 0), enabled: id !== undefined })
  const parent = id ? { label: `#${id}`, to: href(`/quests/${id}`) } : { label: t('list.title'), to: href('/quests') }
  return (
    <Page title={t(id ? 'editor.edit' : 'editor.new')} parent={parent}>
      <Loaded query={projects}>
        {(all) =>
          id ? (
            <Loaded query={quest}>{(loaded) => <QuestForm projects={all} quest={loaded} />}</Loaded>
          ) : (
            <QuestForm projects={all} />
          )
        }
      </Loaded>
    </Page>
  )
}

function QuestForm({ projects, quest }: { projects: Project[]; quest?: Quest }) {
  // Only what the person changed is kept and sent, so it never undoes someone else's edit of another field.
  const [edits, setEdits] = useSaved(quest ? `edits.${quest.id}.${quest.created_at}` : 'edits.new', NO_EDITS)
  const [usual, setUsual] = useUsualProject()
  const project = projects.find(({ slug }) => slug === (quest ?? edits).project) ?? (quest ? undefined : usual)
  const form = project && { ...blankForm(project), ...quest, ...edits, project: project.slug }
  const unapproved = !quest || quest.status === 'draft' || quest.status === 'awaiting_approval'

  const save = useChange(
    (draft?: boolean) =>
      answer(
        quest
          ? api.PATCH('/v1/quests/{id}', { ...ofQuest(quest.id), body: tidy({ ...edits, draft }) })
          : api.POST('/v1/quests', { body: tidy({ ...(form as Form), draft }) }),
      ),
    {
      done: (saved) => {
        remember(saved)
        setUsual(saved.project)
        navigate(href(`/quests/${saved.id}`), { replace: true })
        setEdits(NO_EDITS)
      },
    },
  )

  if (!project || !form) return <NoProjects />
  const set = (changes: Partial<Form>) => setEdits({ ...edits, ...changes })
  function discard() {
    setEdits(NO_EDITS)
    offerUndo(t('common.discarded'), () => setEdits(edits))
  }
  const missing = !form.title.trim()
    ? 'title'
    : !form.goal.trim()
      ? 'goal'
      : withoutBlanks(form.acceptance_criteria).length === 0 && 'criteria'

  return (
    <>
      <div className="relative min-h-0 flex-1 overflow-y-auto md:flex md:overflow-hidden">
        <div className="min-w-0 flex-1 md:overflow-y-auto">
          <div className="mx-auto max-w-[46rem] space-y-5 px-4 py-6 sm:px-8">
            {quest?.status === 'approved' && <Notice tone="warn" title={t('editor.voids')} />}
            <Writing
              form={form}
              set={set}
              templates={!quest && !form.goal && !form.title && form.acceptance_criteria.length === 0}
            />
          </div>
        </div>
        <aside
          aria-label={t('editor.properties')}
          className="bg-sunken shrink-0 space-y-4 p-4 max-md:border-t md:w-72 md:overflow-y-auto md:border-l"
        >
          {!quest && <ProjectField value={form.project} onChange={(slug) => set({ project: slug, depends_on: [] })} />}
          <Properties form={form} set={set} project={project} id={quest?.id} />
        </aside>
      </div>
      {save.error && <ErrorNotice error={save.error} className="m-3" />}
      <Footer hint={missing ? t(`editor.missing.${missing}`) : t('editor.kept')}>
        {edits !== NO_EDITS && (
          <Button look="quiet" onClick={discard}>
            {t('editor.discard')}
          </Button>
        )}
        {unapproved && (
          <Action keys="$mod+s" disabled={missing === 'title' || save.isPending} run={() => save.mutate(true)}>
            {t('editor.saveDraft')}
          </Action>
        )}
        <Action
          look="primary"
          keys={SUBMIT}
          disabled={!!missing}
          busy={save.isPending}
          run={() => save.mutate(unapproved ? false : undefined)}
        >
          {t(unapproved ? 'editor.submit' : 'common.save')}
        </Action>
      </Footer>
    </>
  )
}

interface Part {
  form: Form
  set: (changes: Partial<Form>) => void
}

function Writing({ form, set, templates }: Part & { templates: boolean }) {
  const list = (name: 'acceptance_criteria' | 'checks' | 'constraints' | 'verification' | 'network') => (
    <ListEditor
      label={t(`field.${name}`)}
      hint={t(`editor.hint.${name}`)}
      placeholder={t(`editor.example.${name}`)}
      code={name === 'checks' || name === 'network'}
      items={form[name]}
      onChange={(items) => set({ [name]: items })}
    />
  )
  return (
    <>
      <div className="relative space-y-2">
        <Input
          autoFocus
          aria-label={t('field.title')}
          placeholder={t('editor.example.title')}
          value={form.title}
          onChange={(title) => set({ title })}
          className="w-full text-xl font-semibold outline-none"
        />
        <TextArea
          aria-label={t('field.goal')}
          placeholder={t('editor.example.goal')}
          minRows={6}
          value={form.goal}
          onChange={(goal) => set({ goal })}
          className="w-full text-base outline-none"
        />
        {templates && (
          <div className="absolute bottom-2 flex flex-wrap gap-1.5">
            {TEMPLATES.map((name) => (
              <Button
                key={name}
                className="text-muted h-6.5! rounded-full! text-xs"
                onClick={() => set(template(name))}
              >
                {t(`template.${name}.name`)}
              </Button>
            ))}
          </div>
        )}
      </div>
      {list('acceptance_criteria')}
      {list('checks')}
      {list('constraints')}
      <Fold summary={t('editor.more')} open={form.verification.length + form.network.length > 0 || undefined}>
        {list('verification')}
        {list('network')}
      </Fold>
    </>
  )
}

function Properties({ form, set, project, id }: Part & { project: Project; id?: number }) {
  return (
    <>
      <Checkbox
        checked={form.requires_write}
        onChange={(requires_write) => set({ requires_write })}
        hint={t(form.requires_write ? 'terms.writeHint' : 'terms.readOnlyHint')}
      >
        <span className="font-medium">{t('editor.mayWrite')}</span>
      </Checkbox>
      <div className="grid grid-cols-2 gap-3">
        <Field label={t('field.risk_level')}>
          <Select
            value={form.risk_level}
            onChange={(risk_level) => set({ risk_level })}
            options={RISKS.map((value) => ({ value, label: t(`risk.${value}`) }))}
          />
        </Field>
        <Field label={t('field.priority')}>
          <Select
            value={String(form.priority)}
            onChange={(value) => set({ priority: Number(value) })}
            options={(['0', '1', '2', '3'] as const).map((value) => ({ value, label: t(`priority.p${value}`) }))}
          />
        </Field>
      </div>
      <div className="space-y-1.5">
        <ChoiceFields value={{ harness: form.harness, model: form.model }} onChange={set} />
        <Comparisons first={form.harness} value={form.compare} onChange={(compare) => set({ compare })} />
      </div>
      <LimitFields value={form} onChange={set} usual={project} />
      <Field label={t('field.branch')}>
        <Input
          value={form.branch}
          placeholder={project.branch || t('editor.checkedOut')}
          onChange={(branch) => set({ branch })}
        />
      </Field>
      <Checkbox checked={form.include_uncommitted} onChange={(include_uncommitted) => set({ include_uncommitted })}>
        {t('editor.includeUncommitted')}
      </Checkbox>
      <Prerequisites
        project={form.project}
        self={id}
        value={form.depends_on}
        onChange={(depends_on) => set({ depends_on })}
      />
    </>
  )
}
