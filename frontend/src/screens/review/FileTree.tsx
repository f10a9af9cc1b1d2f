import clsx from 'clsx'
import { t } from 'i18next'
import { Check, ChevronRight, FileDiff, FileMinus, FilePlus, FileSymlink, MessageSquare } from 'lucide-react'
import { useEffect, useMemo, useRef, useState } from 'react'
import type { Notes } from '@/api/evidence'
import type { ChangedFile } from '@/api/types'
import { treeRows, type TreeRow } from '@/diff/tree'
import { toggled } from '@/lib/hooks'
import { Input } from '@/ui/Fields'
import { Visible } from '@/ui/Text'
import { VirtualList, type ListHandle } from '@/ui/VirtualList'

const icons = {
  added: <FilePlus className="text-good size-3.5" />,
  deleted: <FileMinus className="text-bad size-3.5" />,
  modified: <FileDiff className="text-muted size-3.5" />,
  renamed: <FileSymlink className="text-muted size-3.5" />,
}

const pathOf = (row: TreeRow) => row.path

interface FileTreeProps {
  files: ChangedFile[]
  notes: Notes
  current?: string
  onPick: (file: ChangedFile) => void
}

export function FileTree({ files, notes, current, onPick }: FileTreeProps) {
  const [filter, setFilter] = useState('')
  const [folded, setFolded] = useState<string[]>([])
  const list = useRef<ListHandle>(null)
  const shown = useMemo(
    () => files.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase())),
    [files, filter],
  )
  const rows = useMemo(
    () =>
      treeRows(
        shown.map(({ path }) => path),
        folded,
      ),
    [shown, folded],
  )

  const currentRow = rows.findIndex(({ path }) => path === current)
  useEffect(() => {
    if (currentRow > 0) list.current?.scrollToIndex(currentRow)
  }, [currentRow])

  return (
    <>
      <div className="p-2">
        <Input
          type="search"
          aria-label={t('review.filter')}
          placeholder={t('review.filter')}
          value={filter}
          onChange={setFilter}
          className="control min-h-7 appearance-none py-0.5 text-xs"
        />
      </div>
      <VirtualList
        aside
        label={t('review.tree')}
        handle={list}
        items={rows}
        keyOf={pathOf}
        heightOf={() => 26}
        className="px-2"
      >
        {({ path, name, depth, index }) => {
          const file = index === undefined ? undefined : shown[index]
          const viewed = notes.viewed.includes(path)
          return (
            <button
              type="button"
              title={path}
              aria-expanded={file ? undefined : !folded.includes(path)}
              aria-current={path === current}
              onClick={() => (file ? onPick(file) : setFolded(toggled(folded, path)))}
              style={{ paddingLeft: 6 + depth * 12 }}
              className={clsx(
                'flex h-6.5 w-full items-center gap-1.5 rounded-md pr-1.5 text-left',
                path === current ? 'bg-active' : 'hover:bg-hover',
                (viewed || !file) && 'text-muted',
              )}
            >
              {file ? (
                icons[file.status]
              ) : (
                <ChevronRight className={clsx('size-3.5', !folded.includes(path) && 'rotate-90')} />
              )}
              <span className="flex-1 truncate">
                <Visible code>{name}</Visible>
              </span>
              {notes.comments.some((comment) => comment.path === path) && (
                <MessageSquare className="text-accent size-3" />
              )}
              {viewed && <Check className="text-good size-3.5" />}
            </button>
          )
        }}
      </VirtualList>
    </>
  )
}
