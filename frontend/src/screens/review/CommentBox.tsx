import { t } from 'i18next'
import { MessageSquare, Pencil, Trash2 } from 'lucide-react'
import { useState } from 'react'
import type { Comment } from '@/api/types'
import { SUBMIT } from '@/lib/commands'
import { useStore, type Store } from '@/lib/store'
import { offerUndo } from '@/lib/undo'
import { Button, Keys } from '@/ui/Button'
import { TextArea } from '@/ui/Fields'
import { Visible } from '@/ui/Text'

const box = 'bg-sunken border-y px-3 py-2.5 font-sans text-sm'

export function CommentEditor({ draft, onSave }: { draft: Store<Comment | null>; onSave: () => void }) {
  const comment = useStore(draft)
  // One that only scrolls back into sight must not pull the page to itself.
  const [fresh] = useState(!comment?.text)
  if (!comment) return null
  function cancel() {
    draft.set(null)
    if (comment?.text) offerUndo(t('common.discarded'), () => draft.set(comment))
  }
  return (
    <div className={box}>
      <div className="max-w-2xl space-y-2">
        <TextArea
          autoFocus={fresh}
          aria-label={t('review.comment')}
          placeholder={t('review.commentHint')}
          minRows={2}
          value={comment.text}
          onChange={(text) => draft.set({ ...comment, text })}
          onKeyDown={(event) => {
            if (event.key === 'Escape' && !comment.text) draft.set(null)
            if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return
            event.preventDefault()
            onSave()
          }}
        />
        <div className="flex justify-end gap-2">
          <Button look="quiet" onClick={cancel}>
            {t('common.cancel')}
          </Button>
          <Button look="primary" onClick={onSave}>
            {t('review.saveComment')}
            <Keys keys={SUBMIT} onBrand />
          </Button>
        </div>
      </div>
    </div>
  )
}

export function CommentView({
  comment,
  onEdit,
  onRemove,
}: {
  comment: Comment
  onEdit?: () => void
  onRemove: () => void
}) {
  return (
    <div className={box}>
      <div className="card bg-raised flex max-w-2xl items-start gap-2 py-0.5 pr-0.5 pl-3">
        <MessageSquare className="text-accent mt-2" />
        <p className="verbatim min-w-0 flex-1 py-[5px]">
          <Visible>{comment.text}</Visible>
        </p>
        {onEdit && (
          <span className="flex">
            <Button look="quiet" icon={Pencil} label={t('review.editComment')} onClick={onEdit} />
            <Button look="quiet" icon={Trash2} label={t('review.removeComment')} onClick={onRemove} />
          </span>
        )}
      </div>
    </div>
  )
}
