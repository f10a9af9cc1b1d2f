import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { Columns2, MessageSquareQuote, PanelLeft, Rows2 } from 'lucide-react'
import { useMemo, useRef, useState, type ReactNode } from 'react'
import { filesQuery, useNotes, type Notes, type Run } from '@/api/evidence'
import type { ChangedFile, Quest } from '@/api/types'
import { useCommand } from '@/lib/commands'
import { formatNumber } from '@/lib/format'
import { marked, useWiderThan } from '@/lib/hooks'
import { useSaved } from '@/lib/store'
import { Button } from '@/ui/Button'
import { Segmented } from '@/ui/Fields'
import { Notice } from '@/ui/Notice'
import { Column } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { LineCounts } from '@/ui/Text'
import { VirtualList, type ListHandle } from '@/ui/VirtualList'
import { Account, Checks, Criteria } from './Evidence'
import { FileDiff } from './FileDiff'
import { FileTree } from './FileTree'
import { patchHeight } from './Patch'

export function Review({ quest, run }: { quest: Quest; run: Run }) {
  const { query, change } = useNotes(run)
  const files = useQuery({ ...filesQuery(run), enabled: !!run.change?.files })
  const open = quest.status !== 'completed'
  const recorded = quest.decision?.attempt === run.number ? quest.decision.criteria_met : undefined
  const tick = (index: number, met: boolean) =>
    void change((notes) => ({ criteria_met: marked(notes.criteria_met, index, met) }))

  return (
    <Loaded query={query}>
      {(notes) => {
        const evidence = (
          <div className="@container">
            <div className="grid grid-cols-1 gap-3 @2xl:grid-cols-2 @2xl:*:only:col-span-2">
              {(quest.requires_write || run.checks.length > 0) && <Checks run={run} />}
              <Criteria
                criteria={run.acceptance_criteria}
                met={recorded ?? notes.criteria_met}
                onToggle={open ? tick : undefined}
              />
            </div>
          </div>
        )
        if (run.change?.files) {
          return (
            <Loaded query={files}>
              {(loaded) => <Changes {...{ run, notes, change, open, evidence }} files={loaded} totals={run.change} />}
            </Loaded>
          )
        }
        return (
          <Column>
            {quest.requires_write && !run.self_reported && (
              <Notice tone="warn" title={t(run.change ? 'review.noChanges' : 'review.noDiff')} />
            )}
            <Account run={run} title={t('review.answer')} />
            {evidence}
          </Column>
        )
      }}
    </Loaded>
  )
}

type Item = 'evidence' | ChangedFile | 'account'

const keyOf = (item: Item) => (typeof item === 'string' ? item : `/${item.path}`)

interface ChangesProps {
  run: Run
  files: ChangedFile[]
  totals: Run['change']
  notes: Notes
  change: ReturnType<typeof useNotes>['change']
  open: boolean
  evidence: ReactNode
}

function Changes({ run, files, totals, notes, change, open, evidence }: ChangesProps) {
  const items = useMemo<Item[]>(() => ['evidence', ...files, 'account'], [files])
  const list = useRef<ListHandle>(null)
  const [position, setPosition] = useState(1)
  const [layout, setLayout] = useSaved<'unified' | 'split'>('diff.layout', 'unified')
  const roomy = useWiderThan(900)
  const [tree, setTree] = useState<boolean>()
  const treeShown = tree ?? roomy
  const current = files[position - 1]

  function goTo(index: number) {
    const within = Math.max(0, Math.min(index, items.length - 1))
    setPosition(within)
    list.current?.scrollToIndex(within, { align: 'start' })
  }
  function followScroll() {
    const top = list.current?.getVirtualItemForOffset((list.current.scrollElement?.scrollTop ?? 0) + 8)?.index ?? 0
    // The last files cannot reach the top, so the one that the person went to stays current.
    setPosition((now) => (list.current?.isAtEnd() && now > top ? now : Math.max(top, 1)))
  }
  function markViewed() {
    if (!current) return
    const unseen = !notes.viewed.includes(current.path)
    void change(({ viewed }) => ({ viewed: marked(viewed, current.path, unseen) }))
    if (unseen) goTo(position + 1)
  }
  function nextComment() {
    const paths = new Set(notes.comments.map(({ path }) => path))
    const commented = files.flatMap(({ path }, index) => (paths.has(path) ? [index + 1] : []))
    goTo(commented.find((index) => index > position) ?? commented[0] ?? position)
  }
  useCommand({ group: 'motion', label: t('review.nextFile'), keys: 'j', run: () => goTo(position + 1) })
  useCommand({ group: 'motion', label: t('review.previousFile'), keys: 'k', run: () => goTo(position - 1) })
  useCommand({ label: t('review.markViewed'), keys: 'v', run: markViewed })
  useCommand({
    label: t('review.switchLayout'),
    keys: 'd',
    run: () => setLayout(layout === 'split' ? 'unified' : 'split'),
  })

  // The list would notice a frame later, and the files below would flicker.
  function measure(index: number) {
    const row = list.current?.scrollElement?.querySelector<HTMLElement>(`[data-index="${index}"]`)
    if (row) list.current?.resizeItem(index, row.offsetHeight)
  }
  function draw(item: Item, index: number) {
    if (item === 'evidence') return <div className="px-4 py-3">{evidence}</div>
    if (item === 'account') {
      return (
        <div className="px-4 pb-6">
          <Account run={run} title={t('review.account')} />
        </div>
      )
    }
    return (
      <FileDiff
        {...{ run, notes, change, open }}
        file={item}
        split={layout === 'split'}
        onGrow={() => measure(index)}
      />
    )
  }

  return (
    <div className="relative flex min-h-0 flex-1 flex-col">
      <div className="text-muted flex shrink-0 flex-wrap items-center gap-x-3 border-b px-2 py-1 text-xs">
        <Button
          look="quiet"
          icon={PanelLeft}
          label={t('review.tree')}
          aria-pressed={treeShown}
          onClick={() => setTree(!treeShown)}
        />
        <span className="text-ink font-medium">
          {t('review.files', { count: files.length, amount: formatNumber(files.length) })}
        </span>
        {totals && <LineCounts {...totals} />}
        <span className="max-sm:hidden">{t('review.viewedCount', { amount: formatNumber(notes.viewed.length) })}</span>
        {notes.comments.length > 0 && (
          <button
            type="button"
            title={t('review.nextComment')}
            className="text-accent hover:underline"
            onClick={nextComment}
          >
            {t('review.comments', { count: notes.comments.length })}
          </button>
        )}
        <span className="flex-1" />
        <Button look="quiet" icon={MessageSquareQuote} className="max-sm:hidden" onClick={() => goTo(items.length - 1)}>
          {t('review.account')}
        </Button>
        <Segmented
          label={t('review.switchLayout')}
          value={layout}
          onChange={setLayout}
          options={[
            { value: 'unified', label: t('review.unified'), icon: Rows2 },
            { value: 'split', label: t('review.split'), icon: Columns2 },
          ]}
        />
      </div>
      <div className="relative flex min-h-0 flex-1">
        {treeShown && (
          <div
            className={`bg-panel flex w-60 shrink-0 flex-col border-r ${roomy ? '' : 'shadow-float absolute inset-y-0 z-20'}`}
          >
            <FileTree
              files={files}
              notes={notes}
              current={current?.path}
              onPick={(file) => {
                goTo(items.indexOf(file))
                if (!roomy) setTree(false)
              }}
            />
          </div>
        )}
        <VirtualList
          label={t('review.changes')}
          handle={list}
          items={items}
          keyOf={keyOf}
          heightOf={(item) =>
            typeof item === 'string' ? 140 : 50 + (notes.viewed.includes(item.path) ? 0 : patchHeight(item))
          }
          overscan={1}
          onScroll={followScroll}
          className="min-w-0"
        >
          {draw}
        </VirtualList>
      </div>
    </div>
  )
}
