import type { Comment } from '@/api/types'
import type { Line } from '@/diff/patch'
import { savedStore } from '@/lib/store'

/** The comment that is being typed. It outlives scrolling, and the window. */
export const draftOf = (run: { dispatch_id: string }) => savedStore<Comment | null>(`comment.${run.dispatch_id}`, null)

export const placeOf = ({ path, side, line }: Comment) => `${side}:${line}:${path}`

export function blankComment(path: string, line: Line): Comment {
  return {
    path,
    side: line.new ? 'new' : 'old',
    line: line.new ?? line.old ?? 0,
    code: line.text.slice(0, 500).toWellFormed(),
    text: '',
  }
}

/** A line has one comment at most, and an empty one is none. */
export function withComment(comments: Comment[], comment: Comment | null): Comment[] {
  if (!comment) return comments
  const others = comments.filter((other) => placeOf(other) !== placeOf(comment))
  return comment.text.trim() ? [...others, comment] : others
}

/** The comments as the next attempt's agent reads them. */
export function asFeedback(comments: Comment[]): string {
  return comments
    .toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
    .map(({ path, side, line, code, text }) =>
      [`${path}:${line}${side === 'old' ? ' (removed line)' : ''}`, code?.trim() && `> ${code.trim()}`, text.trim()]
        .filter(Boolean)
        .join('\n'),
    )
    .join('\n\n')
}
