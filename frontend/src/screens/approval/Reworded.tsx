import { diffWordsWithSpace } from 'diff'
import { Visible } from '@/ui/Text'

// Past this, the text is a new one, and marking all of it says nothing.
const MAX_EDITS = 400

/** A text, with the words marked that the other version of it lacks. */
export function Reworded({ text, other }: { text: string; other?: string }) {
  const parts = other && other !== text && diffWordsWithSpace(other, text, { maxEditLength: MAX_EDITS })
  if (!parts) return <Visible>{text}</Visible>
  return parts
    .filter(({ removed }) => !removed)
    .map(({ value, added }, index) => (
      <span key={index} data-reworded={added || undefined} className="data-reworded:bg-warn/15 rounded-xs">
        <Visible>{value}</Visible>
      </span>
    ))
}
