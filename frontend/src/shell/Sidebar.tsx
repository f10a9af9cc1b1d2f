import clsx from 'clsx'
import { t } from 'i18next'
import { FolderGit2, Hash, History, Inbox, Layers, Search, Settings2, SquarePen, type LucideIcon } from 'lucide-react'
import { useCounts, useProjects } from '@/api/queries'
import { useCommand } from '@/lib/commands'
import { formatCompact } from '@/lib/format'
import { overlay } from '@/lib/overlay'
import { href, navigate, useRoute } from '@/lib/route'
import { Keys } from '@/ui/Button'
import { countOf, NEEDS_YOU } from '@/ui/Status'
import { Visible } from '@/ui/Text'

const item = 'flex h-7.5 shrink-0 items-center gap-2.5 rounded-md px-2 font-medium'
const resting = 'text-muted hover:bg-hover hover:text-ink'
const words = 'flex-1 truncate text-left max-lg:sr-only'

export function Sidebar() {
  const { segments, params } = useRoute()
  const projects = useProjects().data ?? []
  const waiting = countOf(useCounts().data, NEEDS_YOU)
  const project = segments.join() === 'quests' ? params.project : undefined
  const area = project ? undefined : (segments[0] ?? '')

  return (
    <nav
      aria-label={t('shell.navigation')}
      className="flex shrink-0 gap-0.5 p-2 max-sm:justify-between sm:flex-col sm:py-3 lg:w-56 lg:px-3"
    >
      <div className="mb-2 flex h-8 items-center gap-2 px-1.5 max-sm:hidden">
        <img src="/icon.svg" alt="" className="size-5" />
        <span className="text-base font-semibold tracking-wide max-lg:hidden">{t('shell.name')}</span>
      </div>
      <a
        href={href('/quests/new')}
        title={t('editor.new')}
        className={clsx(item, 'bg-raised shadow-control ring-edge/70 ring-1 sm:mb-1.5')}
      >
        <SquarePen />
        <span className={words}>{t('editor.new')}</span>
        <Keys keys="c" className="max-lg:hidden" />
      </a>
      <button
        type="button"
        title={t('shell.search')}
        className={clsx(item, resting, 'sm:mb-3')}
        onClick={() => overlay.set('palette')}
      >
        <Search />
        <span className={words}>{t('shell.search')}</span>
        <Keys keys="$mod+k" className="max-lg:hidden" />
      </button>
      <Place area="" current={area} keys="g h" icon={Inbox} label={t('home.title')} count={waiting} />
      <Place area="quests" current={area} keys="g q" icon={Layers} label={t('list.title')} />
      <Place area="timeline" current={area} keys="g t" icon={History} label={t('timeline.title')} />
      <Place area="projects" current={area} keys="g p" icon={FolderGit2} label={t('projects.title')} />
      <div className="min-h-0 flex-1 overflow-y-auto max-sm:hidden">
        {projects.map(({ slug, name }) => (
          <a
            key={slug}
            title={name}
            aria-label={name}
            href={href('/quests', { project: slug })}
            aria-current={slug === project && 'page'}
            className={clsx(item, 'pl-7 font-normal max-lg:hidden', slug === project ? 'bg-active' : resting)}
          >
            <Hash className="size-3.5 opacity-70" />
            <span className="truncate">
              <Visible>{name}</Visible>
            </span>
          </a>
        ))}
      </div>
      <Place area="settings" current={area} keys="g s" icon={Settings2} label={t('settings.title')} />
    </nav>
  )
}

interface PlaceProps {
  area: string
  current?: string
  keys: string
  icon: LucideIcon
  label: string
  count?: number
}

function Place({ area, current, keys, icon: Icon, label, count }: PlaceProps) {
  const to = href(`/${area}`)
  useCommand({ group: 'general', label: t('shell.goTo', { place: label }), keys, run: () => navigate(to) })
  return (
    <a
      href={to}
      title={label}
      aria-current={area === current && 'page'}
      className={clsx(item, 'relative', area === current ? 'bg-active' : resting)}
    >
      <Icon />
      <span className={words}>{label}</span>
      {!!count && (
        <span className="bg-brand min-w-4.5 rounded-full px-1 text-center text-[11px] leading-4.5 text-white max-lg:absolute max-lg:-top-1.5 max-lg:-right-1.5 max-lg:scale-85">
          {formatCompact(count)}
        </span>
      )}
    </a>
  )
}
