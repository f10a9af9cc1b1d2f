import { t } from 'i18next'
import { FileText } from 'lucide-react'
import { useRef, useState } from 'react'
import { toast } from 'sonner'
import { useChange } from '@/api/cache'
import { answer, api } from '@/api/client'
import { href, navigate } from '@/lib/route'
import { useSaved } from '@/lib/store'
import { Button } from '@/ui/Button'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Field, TextArea } from '@/ui/Fields'
import { NoProjects, useUsualProject } from '../projects/usual'
import { HarnessField, ProjectField } from './Pickers'

export function PlanDialog({ onClose }: Closable) {
  const [project, setProject] = useUsualProject()
  const [goal, setGoal] = useSaved('plan.goal', '')
  const [harness, setHarness] = useState<string>()
  const ask = useChange((slug: string) => answer(api.POST('/v1/plans', { body: { project: slug, goal, harness } })), {
    done: ({ id }) => {
      setGoal('')
      onClose()
      navigate(href(`/quests/${id}`))
    },
  })
  return (
    <Dialog
      title={t('plan.ask')}
      onClose={onClose}
      request={ask}
      submit={project && { label: t('editor.submit'), disabled: !goal.trim(), run: () => ask.mutate(project.slug) }}
    >
      {project ? (
        <>
          <Field label={t('field.goal')} hint={t('plan.askHint')}>
            <TextArea minRows={5} maxRows={14} placeholder={t('plan.example')} value={goal} onChange={setGoal} />
          </Field>
          <div className="grid grid-cols-2 gap-3">
            <ProjectField value={project.slug} onChange={setProject} />
            <HarnessField value={harness ?? project.harness} onChange={setHarness} />
          </div>
        </>
      ) : (
        <NoProjects />
      )}
    </Dialog>
  )
}

export function ImportDialog({ onClose }: Closable) {
  const [project, setProject] = useUsualProject()
  const [markdown, setMarkdown] = useState('')
  const chooser = useRef<HTMLInputElement>(null)
  const send = useChange(
    (slug: string) => answer(api.POST('/v1/quests/import', { body: { project: slug, markdown } })),
    {
      done: ({ created, existing, done }) => {
        onClose()
        toast(t('import.done', { count: created.length }), {
          description: t('import.skipped', { existing: existing.length, done }),
        })
        navigate(href('/quests', { project: project?.slug, status: 'draft' }))
      },
    },
  )
  return (
    <Dialog
      title={t('import.title')}
      onClose={onClose}
      request={send}
      submit={
        project && { label: t('import.action'), disabled: !markdown.trim(), run: () => send.mutate(project.slug) }
      }
      actions={
        project && (
          <Button icon={FileText} onClick={() => chooser.current?.click()}>
            {t('import.file')}
          </Button>
        )
      }
    >
      {project ? (
        <>
          <Field label={t('import.list')} hint={t('import.hint')}>
            <TextArea
              minRows={8}
              maxRows={16}
              className="control font-mono text-xs"
              placeholder={t('import.example')}
              value={markdown}
              onChange={setMarkdown}
            />
          </Field>
          <input
            ref={chooser}
            hidden
            type="file"
            onChange={({ target }) => void target.files?.[0]?.text().then(setMarkdown)}
          />
          <ProjectField value={project.slug} onChange={setProject} />
        </>
      ) : (
        <NoProjects />
      )}
    </Dialog>
  )
}
