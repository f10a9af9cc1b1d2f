import { t } from 'i18next'
import { Columns3, FileDown, Layers, List, Search, SearchX, Sparkles } from 'lucide-react'
import { useEffect, useRef, useState, type ReactNode } from 'react'
import { useCounts, useHarnesses, useProjects, useQuests } from '@/api/queries'
import type { QuestFilter, Risk, Status, Summary } from '@/api/types'
import { useCommand } from '@/lib/commands'
import { formatNumber } from '@/lib/format'
import { overlay } from '@/lib/overlay'
import { href, navigate, useRoute } from '@/lib/route'
import { useSaved } from '@/lib/store'
import { Button } from '@/ui/Button'
import { Input, Segmented, Select } from '@/ui/Fields'
import { Page } from '@/ui/Page'
import { Empty, Loaded } from '@/ui/States'
import { countOf, StatusIcon, STATUSES, UNDER_WAY } from '@/ui/Status'
import { VirtualList } from '@/ui/VirtualList'
import { RISKS } from './editor/form'
import { useUsualProject } from './projects/usual'
import { QuestCard, QuestRow, ROW_HEIGHT } from './QuestRow'

const COLUMNS: Status[][] = [
  ['draft'],
  ['awaiting_approval'],
  UNDER_WAY,
  ['awaiting_result_confirmation'],
  ['failed'],
  ['completed'],
  ['rejected', 'cancelled'],
]

const idOf = (quest: Summary) => quest.id

export function Quests() {
  const { params } = useRoute()
  const [view, setView] = useSaved<'list' | 'board'>('quests.view', 'list')
  const [sort, setSort] = useSaved<NonNullable<QuestFilter['sort']>>('quests.sort', 'newest')
  const { status, project, harness, q } = params
  const filter = { status, project, harness, q, risk: params.risk as Risk | undefined }
  const [, setUsual] = useUsualProject()
  useEffect(() => {
    if (project) setUsual(project)
  }, [project, setUsual])
  const counts = useCounts(filter).data
  const total = status ? countOf(counts, status.split(',') as Status[]) : counts?.total
  useCommand({ label: t('list.switchView'), keys: 'b', run: () => setView(view === 'list' ? 'board' : 'list') })

  const actions = (
    <>
      <Button look="quiet" icon={FileDown} onClick={() => overlay.set('import')}>
        {t('import.action')}
      </Button>
      <Button icon={Sparkles} onClick={() => overlay.set('plan')}>
        {t('plan.ask')}
      </Button>
    </>
  )
  return (
    <Page
      title={t('list.title')}
      badge={counts && <span className="text-muted tabular-nums">{formatNumber(total ?? 0)}</span>}
      actions={actions}
    >
      <div className="flex flex-wrap items-center gap-1.5 border-b px-4 py-2">
        <Filters />
        <span className="flex-1" />
        <Select
          compact
          label={t('list.sort')}
          value={sort}
          onChange={setSort}
          options={(['newest', 'updated', 'priority'] as const).map((value) => ({
            value,
            label: t(`list.by.${value}`),
          }))}
        />
        <Segmented
          label={t('list.view')}
          value={view}
          onChange={setView}
          options={[
            { value: 'list', label: t('list.list'), icon: List },
            { value: 'board', label: t('list.board'), icon: Columns3 },
          ]}
        />
      </div>
      {view === 'list' ? (
        <QuestList
          label={t('list.list')}
          filter={{ ...filter, sort }}
          row={QuestRow}
          empty={<Nothing filtered={Object.values(filter).some(Boolean)} />}
        />
      ) : (
        <div className="flex min-h-0 flex-1 gap-2 overflow-x-auto p-3">
          {COLUMNS.map((column) => column.filter((each) => !status || status.split(',').includes(each)))
            .filter((column) => column.length > 0)
            .map((column) => (
              <BoardColumn
                key={column[0]}
                statuses={column}
                count={countOf(counts, column)}
                filter={{ ...filter, sort, status: column.join(), limit: 50 }}
              />
            ))}
        </div>
      )}
    </Page>
  )
}

function Filters() {
  const { params, setParams } = useRoute()
  // The address changes a moment after the key, too late for an input method.
  const [typed, setTyped] = useState<string>()
  const search = useRef<HTMLInputElement>(null)
  useCommand({ label: t('list.search'), keys: '/', run: () => search.current?.focus() })
  const choices = {
    project: useProjects().data?.map(({ slug, name }) => ({ value: slug, label: name })),
    status: [
      ...STATUSES.map((value) => ({ value, label: t(`status.${value}`) })),
      { value: UNDER_WAY.join(), label: t('home.underWay') },
    ],
    harness: useHarnesses().data?.map(({ name, label }) => ({ value: name, label })),
    risk: RISKS.map((value) => ({ value, label: t(`risk.${value}`) })),
  }
  return (
    <>
      <span className="relative w-56 max-sm:w-full">
        <Search className="text-muted absolute top-1.75 left-2 size-3.5" />
        <Input
          ref={search}
          type="search"
          aria-label={t('list.search')}
          placeholder={t('list.search')}
          maxLength={500}
          value={typed ?? params.q ?? ''}
          onChange={(q) => {
            setTyped(q)
            setParams({ q })
          }}
          onBlur={() => setTyped(undefined)}
          onKeyDown={({ key, currentTarget }) =>
            (key === 'Enter' || key === 'ArrowDown') &&
            (document.querySelector<HTMLElement>('[data-row]') ?? currentTarget).focus()
          }
          className="control min-h-7 appearance-none py-0.5 pl-7 text-xs"
        />
      </span>
      {(['project', 'status', 'harness', 'risk'] as const).map((name) => (
        <Select
          compact
          key={name}
          label={t(`field.${name}`)}
          value={params[name] ?? ''}
          onChange={(value) => setParams({ [name]: value })}
          options={[{ value: '', label: t(`list.any.${name}`) }, ...(choices[name] ?? [])]}
        />
      ))}
    </>
  )
}

interface QuestListProps {
  label: string
  filter: QuestFilter
  row: (props: { quest: Summary }) => ReactNode
  empty?: ReactNode
}

function QuestList({ label, filter, row: Row, empty }: QuestListProps) {
  const quests = useQuests(filter)
  const loadMore = () => void (quests.hasNextPage && quests.fetchNextPage())
  return (
    <Loaded query={quests}>
      {(items) =>
        items.length === 0 ? (
          empty
        ) : (
          <VirtualList
            key={JSON.stringify(filter)}
            label={label}
            items={items}
            keyOf={idOf}
            heightOf={() => (Row === QuestRow ? ROW_HEIGHT : 92)}
            onEnd={loadMore}
          >
            {(quest) => <Row quest={quest} />}
          </VirtualList>
        )
      }
    </Loaded>
  )
}

function BoardColumn({ statuses, count, filter }: { statuses: Status[]; count: number; filter: QuestFilter }) {
  const [lead = 'draft'] = statuses
  const label = statuses.length === 1 ? t(`status.${lead}`) : t(lead === 'rejected' ? 'list.closed' : 'home.underWay')
  return (
    <div className={`bg-sunken flex shrink-0 flex-col rounded-lg ${count ? 'w-64' : 'min-w-32'}`}>
      <h2 className="flex h-10 shrink-0 items-center gap-2 px-3 font-medium">
        <StatusIcon status={lead} />
        {label}
        <span className="text-muted font-normal tabular-nums">{formatNumber(count)}</span>
      </h2>
      <QuestList label={label} filter={filter} row={QuestCard} />
    </div>
  )
}

function Nothing({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty icon={SearchX} title={t('list.noMatch')}>
      <Button onClick={() => navigate(href('/quests'))}>{t('list.clearFilters')}</Button>
    </Empty>
  ) : (
    <Empty icon={Layers} title={t('list.empty')} hint={t('list.emptyHint')}>
      <Button look="primary" onClick={() => navigate(href('/quests/new'))}>
        {t('editor.new')}
      </Button>
    </Empty>
  )
}
