import clsx from 'clsx'
import { t } from 'i18next'
import { memo, useRef, useState, useSyncExternalStore } from 'react'
import type { Notes, NotesEdit, Run } from '@/api/evidence'
import type { ChangedFile, Comment } from '@/api/types'
import type { Line } from '@/diff/patch'
import { marked } from '@/lib/hooks'
import { offerUndo } from '@/lib/undo'
import { Checkbox } from '@/ui/Fields'
import { Badge } from '@/ui/Notice'
import { LineCounts, Visible } from '@/ui/Text'
import { CommentEditor, CommentView } from './CommentBox'
import { blankComment, draftOf, placeOf, withComment } from './comments'
import { Patch } from './Patch'

interface FileDiffProps {
  run: Run
  file: ChangedFile
  split: boolean
  /** Comments can go nowhere once the Quest is decided. */
  open: boolean
  notes: Notes
  change: (edit: NotesEdit) => Promise<boolean>
  onGrow: () => void
}

const SPECIAL_MODES: Record<string, 'executable' | 'link' | 'submodule'> = {
  100755: 'executable',
  120000: 'link',
  160000: 'submodule',
}

export const FileDiff = memo(function FileDiff({ run, file, split, open, notes, change, onGrow }: FileDiffProps) {
  const { path, old_path, old_mode, new_mode = '' } = file
  const viewed = notes.viewed.includes(path)
  const comments = new Map(
    notes.comments.filter((comment) => comment.path === path).map((comment) => [placeOf(comment), comment]),
  )
  const top = useRef<HTMLDivElement>(null)
  const draft = draftOf(run)
  const [saving, setSaving] = useState(false)
  const editing = useSyncExternalStore(draft.subscribe, () => {
    const comment = draft.get()
    return comment?.path === path && placeOf(comment)
  })

  const keep = (comment: Comment | null) => change((current) => ({ comments: withComment(current.comments, comment) }))
  // What was typed stays the draft until it is stored.
  async function edit(next: Comment | null) {
    const typed = draft.get()
    setSaving(true)
    if (!typed || ((await keep(typed)) && draft.get() === typed)) draft.set(next)
    setSaving(false)
  }
  function remove(comment: Comment) {
    void keep({ ...comment, text: '' })
    offerUndo(t('review.commentRemoved'), () => void keep(comment))
  }
  function startComment(line: Line) {
    const blank = blankComment(path, line)
    if (placeOf(blank) !== editing) void edit(comments.get(placeOf(blank)) ?? blank)
  }
  function below(line: Line) {
    if (!editing && comments.size === 0) return null
    const place = placeOf(blankComment(path, line))
    if (open && place === editing && !saving) return <CommentEditor draft={draft} onSave={() => void edit(null)} />
    const comment = comments.get(place)
    return (
      comment && (
        <CommentView
          comment={comment}
          onEdit={open ? () => void edit(comment) : undefined}
          onRemove={() => remove(comment)}
        />
      )
    )
  }
  function toggleViewed() {
    // Folding a file from halfway down would leave the page somewhere in the files after it.
    if (!viewed) top.current?.scrollIntoView({ block: 'nearest' })
    void change((current) => ({ viewed: marked(current.viewed, path, !viewed) }))
  }
  const commented = [...comments.values(), draft.get()].flatMap((comment) =>
    comment?.path === path && comment.side === 'new' ? comment.line : [],
  )
  const special = SPECIAL_MODES[new_mode]

  return (
    <div className="px-4 pb-3">
      <div ref={top} />
      <article aria-label={path} className="card overflow-clip">
        <header
          className={clsx(
            'bg-sunken sticky top-0 z-10 flex min-h-9 flex-wrap items-center gap-x-2.5 px-3 py-1',
            !viewed && 'border-b',
          )}
        >
          <h3 className="min-w-0 font-mono text-xs font-medium wrap-anywhere">
            <Visible code>{old_path && old_path !== path ? `${old_path} → ${path}` : path}</Visible>
          </h3>
          {file.status !== 'modified' && <Badge>{t(`review.file.${file.status}`)}</Badge>}
          {special && <Badge tone={special === 'executable' ? 'plain' : 'warn'}>{t(`review.mode.${special}`)}</Badge>}
          {old_mode && new_mode && old_mode !== new_mode && <Badge tone="warn">{`${old_mode} → ${new_mode}`}</Badge>}
          <span className="flex-1" />
          {!file.binary && <LineCounts {...file} />}
          <Checkbox checked={viewed} onChange={toggleViewed}>
            <span className="text-muted text-xs">{t('review.viewed')}</span>
          </Checkbox>
        </header>
        {!viewed && (
          <Patch
            run={run}
            file={file}
            split={split && file.status !== 'added' && file.status !== 'deleted'}
            onComment={open ? startComment : undefined}
            below={below}
            commented={commented}
            onGrow={onGrow}
          />
        )}
      </article>
    </div>
  )
})
