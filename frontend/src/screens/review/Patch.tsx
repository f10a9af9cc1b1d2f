import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { useState, type ComponentProps, type ReactNode } from 'react'
import { useChange } from '@/api/cache'
import { download } from '@/api/desktop'
import { patchDownload, patchQuery, type Run } from '@/api/evidence'
import type { ChangedFile } from '@/api/types'
import { Hunks, LINE_HEIGHT } from '@/diff/Hunks'
import { parseHunks, type Hunk } from '@/diff/patch'
import { formatBytes } from '@/lib/format'
import { Button } from '@/ui/Button'
import { Loaded } from '@/ui/States'
import { useUnchanged } from './unchanged'

const LARGE_BYTES = 200_000
const HUGE_BYTES = 10_000_000

const changedLines = (file: ChangedFile) => file.additions + file.deletions

/** About how tall its patch will be, so that little moves when it arrives. */
export const patchHeight = (file: ChangedFile) =>
  file.binary || file.size > LARGE_BYTES || !changedLines(file)
    ? 56
    : (changedLines(file) + (file.status === 'modified' ? 8 : 1)) * LINE_HEIGHT

interface PatchProps extends Omit<ComponentProps<typeof Hunks>, 'path' | 'hunks' | 'unchanged'> {
  run: Run
  file: ChangedFile
  /** The lines of the new file that have a comment. */
  commented?: number[]
}

/** One file's changes, fetched when it is drawn, or the reason that there are none to draw. */
export function Patch({ run, file, ...view }: PatchProps) {
  const [asked, setAsked] = useState(false)
  const drawable = !file.binary && changedLines(file) > 0 && file.size <= HUGE_BYTES
  const hunks = useQuery({
    ...patchQuery(run, file.path),
    select: parseHunks,
    structuralSharing: false,
    enabled: drawable && (asked || file.size <= LARGE_BYTES),
  })
  const save = useChange(download, { toast: true })
  const size = formatBytes(file.size)

  if (file.binary) return <Label>{t('review.binary')}</Label>
  if (changedLines(file) === 0)
    return (
      <Label>
        {t(file.status === 'added' || file.status === 'deleted' ? 'review.emptyFile' : 'review.sameContent')}
      </Label>
    )
  if (!drawable) {
    return (
      <Label>
        {t('review.huge', { size })}
        <Button onClick={() => save.mutate(patchDownload(run))}>{t('review.savePatch')}</Button>
      </Label>
    )
  }
  if (!hunks.isEnabled && !hunks.data) {
    return (
      <Label>
        {t('review.large', { size })}
        <Button onClick={() => setAsked(true)}>{t('review.load')}</Button>
      </Label>
    )
  }
  return (
    <div style={{ minHeight: hunks.isPending ? patchHeight(file) : undefined }}>
      <Loaded query={hunks}>{(loaded) => <LoadedPatch run={run} file={file} hunks={loaded} {...view} />}</Loaded>
    </div>
  )
}

function LoadedPatch({ run, file: { path }, hunks, commented = [], ...view }: PatchProps & { hunks: Hunk[] }) {
  return <Hunks path={path} hunks={hunks} unchanged={useUnchanged(run, path, hunks, commented)} {...view} />
}

export function Label({ children }: { children: ReactNode }) {
  return <p className="text-muted flex min-h-14 flex-wrap items-center justify-center gap-3 px-3">{children}</p>
}
