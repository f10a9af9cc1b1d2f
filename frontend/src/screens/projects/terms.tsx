import { t } from 'i18next'
import { answer, api } from '@/api/client'
import { ListEditor } from '@/ui/ListEditor'

export const inspect = (path: string) => answer(api.POST('/v1/projects/inspect', { body: { path } }))

const examples = {
  setup: 'npm ci',
  checks: 'npm test',
  network: 'registry.npmjs.org',
  copy: '.env',
  read_paths: '/opt/toolchain',
  env: 'CI=true',
}

export function ProjectList({
  name,
  ...list
}: {
  name: keyof typeof examples
  items: string[]
  onChange: (items: string[]) => void
}) {
  return (
    <ListEditor
      code
      label={t(`field.${name}`)}
      hint={t(`projects.hint.${name}`)}
      placeholder={t('common.example', { example: examples[name] })}
      {...list}
    />
  )
}
