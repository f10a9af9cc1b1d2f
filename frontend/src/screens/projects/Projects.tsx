import { t } from 'i18next'
import { ChevronRight, FolderGit2, Plus } from 'lucide-react'
import { useProjects, useUsage } from '@/api/queries'
import { overlay } from '@/lib/overlay'
import { href } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Badge } from '@/ui/Notice'
import { Page } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { Visible } from '@/ui/Text'
import { Tokens } from '../quest/Spent'
import { NoProjects } from './usual'

export function Projects() {
  const usage = useUsage().data?.projects
  const add = (
    <Button icon={Plus} onClick={() => overlay.set('project')}>
      {t('projects.add')}
    </Button>
  )
  return (
    <Page title={t('projects.title')} actions={add}>
      <Loaded query={useProjects()}>
        {(projects) =>
          projects.length === 0 ? (
            <NoProjects />
          ) : (
            <div className="overflow-y-auto">
              {projects.map(({ slug, name, path, standing }) => {
                const spent = usage?.find(({ project }) => project === slug)
                return (
                  <a
                    key={slug}
                    data-row
                    href={href(`/projects/${slug}`)}
                    className="hover:bg-hover flex items-center gap-3 border-b px-4 py-3 -outline-offset-2"
                  >
                    <span className="bg-sunken text-muted grid size-8 shrink-0 place-items-center rounded-lg border">
                      <FolderGit2 />
                    </span>
                    <span className="min-w-0 flex-1">
                      <span className="block truncate font-medium">
                        <Visible>{name}</Visible>
                      </span>
                      <span className="text-muted block truncate text-xs">
                        <Visible code>{path}</Visible>
                      </span>
                    </span>
                    {standing && <Badge tone="accent">{t('standing.title')}</Badge>}
                    <span className="text-muted text-xs max-sm:hidden">{spent && <Tokens {...spent} />}</span>
                    <ChevronRight className="text-muted" />
                  </a>
                )
              })}
            </div>
          )
        }
      </Loaded>
    </Page>
  )
}
