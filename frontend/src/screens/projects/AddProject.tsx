import { t } from 'i18next'
import { FolderOpen } from 'lucide-react'
import { useEffect, useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, inWindow } from '@/api/client'
import { pickFolder } from '@/api/desktop'
import type { Schemas } from '@/api/types'
import { formatList } from '@/lib/format'
import { useFields } from '@/lib/hooks'
import { Button } from '@/ui/Button'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Field, Input } from '@/ui/Fields'
import { Notice } from '@/ui/Notice'
import { NoteNotices } from '@/ui/States'
import { Code } from '@/ui/Text'
import { tidy } from '../editor/form'
import { parseVariables, variableLines } from '../variables'
import { inspect, ProjectList } from './terms'
import { useUsualProject } from './usual'

export function AddProject({ onClose }: Closable) {
  const [path, setPath] = useState('')
  const look = useChange(inspect)
  const { mutate: browse } = useChange(pickFolder, {
    toast: true,
    done: (picked) => {
      if (!picked) return
      setPath(picked)
      look.mutate(picked)
    },
  })
  useEffect(() => {
    if (inWindow) browse()
  }, [browse])

  if (look.data) return <Confirm found={look.data} onBack={look.reset} onClose={onClose} />
  return (
    <Dialog
      title={t('projects.add')}
      onClose={onClose}
      request={look}
      submit={{ label: t('common.continue'), disabled: !path.trim(), run: () => look.mutate(path.trim()) }}
    >
      <Field label={t('projects.folder')} hint={t('projects.folderHint')}>
        <div className="flex items-center gap-2">
          <Input value={path} onChange={setPath} placeholder="/home/me/code/app" />
          {inWindow && (
            <Button icon={FolderOpen} onClick={() => browse()}>
              {t('projects.browse')}
            </Button>
          )}
        </div>
      </Field>
    </Dialog>
  )
}

function Confirm({ found, onBack, onClose }: Closable & { found: Schemas['Inspection']; onBack: () => void }) {
  const { root, subdir, branch, notes, suggestion } = found
  const path = subdir ? `${root}/${subdir}` : root
  const [, setUsual] = useUsualProject()
  const [form, set] = useFields({
    name: path.split('/').at(-1) ?? '',
    setup: suggestion?.setup ?? [],
    checks: suggestion?.checks ?? [],
    network: suggestion?.network ?? [],
    env: variableLines(suggestion?.env),
  })
  const add = useChange(
    () => answer(api.POST('/v1/projects', { body: { ...tidy(form), path, env: parseVariables(form.env) } })),
    {
      done: ({ slug }) => {
        setUsual(slug)
        onClose()
      },
    },
  )
  return (
    <Dialog
      title={t('projects.add')}
      onClose={onClose}
      request={add}
      actions={<Button onClick={onBack}>{t('common.back')}</Button>}
      submit={{ label: t('projects.add'), run: () => add.mutate() }}
    >
      <p>
        <Code>{path}</Code> <Code>{branch}</Code>
      </p>
      <Field label={t('common.name')}>
        <Input value={form.name} onChange={(name) => set({ name })} />
      </Field>
      <NoteNotices notes={notes} />
      {!!suggestion?.sources.length && (
        <Notice tone="accent" title={t('projects.suggested', { sources: formatList(suggestion.sources) })} />
      )}
      {(
        [
          'setup',
          'checks',
          'network',
          ...(variableLines(suggestion?.env).length > 0 ? (['env'] as const) : []),
        ] as const
      ).map((name) => (
        <ProjectList key={name} name={name} items={form[name]} onChange={(items) => set({ [name]: items })} />
      ))}
    </Dialog>
  )
}
