import { useInfiniteQuery } from '@tanstack/react-query'
import clsx from 'clsx'
import { t } from 'i18next'
import { Braces, Check, Dot, Flag, History, Pencil, Play, Plus, Stamp, X, type LucideIcon } from 'lucide-react'
import { useState } from 'react'
import { answer, api } from '@/api/client'
import { allItems, pages, useHarnesses, useProjects } from '@/api/queries'
import type { Quest, TimelineItem } from '@/api/types'
import { formatMoment } from '@/lib/format'
import { href, useRoute } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Select } from '@/ui/Fields'
import { Badge } from '@/ui/Notice'
import { Page } from '@/ui/Page'
import { Empty, Loaded } from '@/ui/States'
import { Visible } from '@/ui/Text'
import { VirtualList } from '@/ui/VirtualList'
import { actorName, describe } from './describe'

export function Timeline() {
  const { params, setParams } = useRoute()
  const projects = useProjects().data?.map(({ slug, name }) => ({ value: slug, label: name })) ?? []
  const filter = (
    <Select
      compact
      label={t('field.project')}
      value={params.project ?? ''}
      onChange={(project) => setParams({ project })}
      options={[{ value: '', label: t('list.any.project') }, ...projects]}
    />
  )
  return (
    <Page title={t('timeline.title')} actions={filter}>
      <Entries project={params.project} />
    </Page>
  )
}

const seqOf = (entry: TimelineItem) => entry.seq

/** One Quest's history from its start, or everything from now backwards. */
export function Entries({ quest, project }: { quest?: Quest; project?: string }) {
  const questId = quest?.id
  const entries = useInfiniteQuery({
    ...pages,
    queryKey: ['timeline', questId, project],
    queryFn: ({ pageParam }) => {
      const query = { brief: true, limit: 100, cursor: Number(pageParam ?? 0) }
      return answer(
        questId
          ? api.GET('/v1/quests/{id}/timeline', { params: { path: { id: questId }, query } })
          : api.GET('/v1/timeline', { params: { query: { ...query, project } } }),
      )
    },
    select: allItems,
  })
  return (
    <Loaded query={entries}>
      {(items) =>
        items.length === 0 ? (
          <Empty icon={History} title={t('timeline.empty')} />
        ) : (
          <VirtualList
            label={t('timeline.entries')}
            items={items}
            keyOf={seqOf}
            heightOf={() => 56}
            className="py-6"
            onEnd={() => void (entries.hasNextPage && entries.fetchNextPage())}
          >
            {(entry, index) => <EntryRow entry={entry} quest={quest} last={index === items.length - 1} />}
          </VirtualList>
        )
      }
    </Loaded>
  )
}

const marks: Record<string, [LucideIcon, string] | undefined> = {
  'decision quest.created': [Plus, 'text-muted'],
  'decision quest.edited': [Pencil, 'text-muted'],
  'decision quest.approved': [Stamp, 'text-accent bg-accent-soft'],
  'decision quest.completed': [Check, 'text-good bg-good-soft'],
  'decision quest.rejected': [X, 'text-muted'],
  'decision quest.cancelled': [X, 'text-muted'],
  'event execution.started': [Play, 'text-muted'],
  'event execution.completed': [Flag, 'text-review'],
  'event execution.failed': [X, 'text-bad bg-bad-soft'],
}

/** Whether KAIWU wrote this event. What an outside bridge writes is shown as it came. */
function useOwnBridge({ actor, harness }: TimelineItem) {
  const { data } = useHarnesses()
  return actor.channel === 'system' || !!data?.some(({ name, driver }) => name === harness && driver !== 'jsonl')
}

function EntryRow({ entry, quest, last }: { entry: TimelineItem; quest?: Quest; last: boolean }) {
  const [raw, setRaw] = useState(false)
  const ownBridge = useOwnBridge(entry)
  const { what, details } = describe(
    entry,
    quest?.attempts.find(({ number }) => number === entry.attempt),
    ownBridge,
  )
  const { quest_id: id, attempt, at } = entry
  const [Icon, colours] = marks[`${entry.kind} ${entry.type}`] ?? [Dot, 'text-muted']
  return (
    <div className="group mx-auto flex max-w-[52rem] gap-3 px-4 sm:px-8">
      <div className="flex flex-col items-center">
        <span className={clsx('grid size-6 place-items-center rounded-full border', colours)}>
          <Icon className="size-3.5" />
        </span>
        {!last && <span className="flex-1 border-l" />}
      </div>
      <div className="min-w-0 flex-1 pt-0.5 pb-3.5">
        <p className="flex flex-wrap items-center gap-x-2 wrap-anywhere">
          <span className="font-medium">
            <Visible>{what}</Visible>
          </span>
          {!quest && id && (
            <a data-row href={href(`/quests/${id}`)} className="min-w-0 truncate hover:underline">
              <span className="text-muted">#{id}</span> <Visible>{entry.quest_title ?? ''}</Visible>
            </a>
          )}
          {!!attempt && (
            <a href={href(`/quests/${id}`, { attempt })} className="flex">
              <Badge>{t('quest.attempt', { number: attempt })}</Badge>
            </a>
          )}
        </p>
        {details.map((detail) => (
          <p key={detail} className="verbatim line-clamp-6">
            <Visible>{detail}</Visible>
          </p>
        ))}
        <p className="text-muted text-xs">
          {actorName(entry.actor)} · <time dateTime={at}>{formatMoment(at)}</time>
        </p>
        {raw && (
          <pre tabIndex={0} className="card verbatim bg-sunken mt-2 max-h-80 overflow-auto p-3 text-xs">
            <Visible>{JSON.stringify(entry, null, 2)}</Visible>
          </pre>
        )}
      </div>
      <Button
        look="quiet"
        icon={Braces}
        label={t('timeline.raw')}
        aria-expanded={raw}
        className="opacity-0 group-hover:opacity-100 focus-visible:opacity-100"
        onClick={() => setRaw(!raw)}
      />
    </div>
  )
}
