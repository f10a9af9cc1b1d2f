import { useQuery } from '@tanstack/react-query'
import { questQuery, useQuests } from '@/api/queries'
import type { Summary } from '@/api/types'

/** A few Quests that match some words, or a number such as `#12`. */
export function useQuestSearch(text: string, project?: string): Pick<Summary, 'id' | 'title' | 'status'>[] {
  const id = Number(/^#?(\d{1,15})$/.exec(text.trim())?.[1] ?? 0)
  const numbered = useQuery({ ...questQuery(id), enabled: id > 0 }).data
  const found = useQuests({ q: text.trim() || undefined, project, sort: 'updated', limit: 8 }).data ?? []
  return numbered ? [numbered, ...found.filter((quest) => quest.id !== id)] : found
}
