import { t } from 'i18next'
import { FolderGit2 } from 'lucide-react'
import { useProjects } from '@/api/queries'
import { overlay } from '@/lib/overlay'
import { useSaved } from '@/lib/store'
import { Button } from '@/ui/Button'
import { Empty } from '@/ui/States'

/** The project that new work goes to unless the person picks another: the one that they used last. */
export function useUsualProject() {
  const projects = useProjects().data
  const [slug, setSlug] = useSaved('project', '')
  return [projects?.find((project) => project.slug === slug) ?? projects?.at(-1), setSlug] as const
}

export function NoProjects() {
  return (
    <Empty icon={FolderGit2} title={t('projects.empty')} hint={t('projects.emptyHint')}>
      <Button look="primary" onClick={() => overlay.set('project')}>
        {t('projects.add')}
      </Button>
    </Empty>
  )
}
