import { useQuery } from '@tanstack/react-query'
import { useEffect, useMemo } from 'react'
import { queryClient, toastError } from '@/api/cache'
import { fileTextQuery, type Run } from '@/api/evidence'
import type { Unchanged } from '@/diff/Hunks'
import type { Hunk } from '@/diff/patch'
import { MARGIN, rangesBetween, wholeFile, type Range } from '@/diff/unchanged'
import { createStore, useStore } from '@/lib/store'

// Kept outside the files, since one that scrolls out of sight is no longer drawn.
const openedRanges = createStore<Record<string, Range[]>>({})
const NONE: Range[] = []

function open(key: string, range: Range) {
  const all = openedRanges.get()
  openedRanges.set({ ...all, [key]: [...(all[key] ?? NONE), range] })
}

const covers = (ranges: Range[], line: number) => ranges.some(([from, to]) => from <= line && line <= to)

/** The lines of a file that its hunks leave out. Those with a comment are shown unasked. */
export function useUnchanged(run: Run, path: string, hunks: Hunk[], commented: number[]): Unchanged {
  const key = `${run.dispatch_id}/${path}`
  const opened = useStore(openedRanges)[key] ?? NONE
  const query = fileTextQuery(run, path)
  const { data: text } = useQuery({ ...query, enabled: opened.length > 0 })
  const file = useMemo(() => (text === undefined ? undefined : wholeFile(hunks, text)), [hunks, text])

  const hidden = commented.find((line) => covers(rangesBetween(hunks), line) && !covers(opened, line))
  useEffect(() => {
    if (hidden) open(key, [hidden - MARGIN, hidden + MARGIN])
  }, [key, hidden])

  return {
    file,
    opened,
    open: (range) => open(key, range),
    load: () =>
      queryClient.fetchQuery(query).then(
        () => true,
        (error: unknown) => {
          toastError(error)
          return false
        },
      ),
  }
}
