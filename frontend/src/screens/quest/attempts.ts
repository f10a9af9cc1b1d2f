import type { Attempt, Quest } from '@/api/types'

export const isActive = (attempt: Attempt) => attempt.status === 'queued' || attempt.status === 'running'

/** True of every attempt of some harnesses, so it needs no place above the review. */
export const isRoutine = (note: Attempt['notes'][number]) => note.code === 'single_sandbox'

export const hasResult = (attempt: Attempt) => attempt.status === 'completed' || !!attempt.change?.files

export const canAccept = (quest: Quest, attempt: Attempt) =>
  attempt.status === 'completed' && (quest.status === 'awaiting_result_confirmation' || quest.status === 'failed')

const ofThisApproval = (quest: Quest) => quest.attempts.filter((attempt) => attempt.approval_id === quest.approval?.id)

/** The attempt that a person opening the Quest most likely wants. */
export function usualAttempt(quest: Quest): number | undefined {
  const current = ofThisApproval(quest)
  const attempt =
    current.find(isActive) ?? current.findLast(({ status }) => status === 'completed') ?? quest.attempts.at(-1)
  return quest.decision?.attempt ?? attempt?.number
}

export type View = 'terms' | 'plan' | 'review' | 'compare' | 'activity' | 'timeline'

/** The views that have something to show, and the one that answers "what now?". */
export function viewsOf(quest: Quest, attempt: Attempt | undefined, chosen: boolean): { views: View[]; usual: View } {
  const current = ofThisApproval(quest)
  const offered: Record<View, boolean> = {
    terms: true,
    activity: !!attempt,
    review: !!attempt && hasResult(attempt),
    plan: !!quest.plan?.quests.length,
    compare: quest.attempts.length > 1,
    timeline: true,
  }
  const preferred: [View, boolean][] = [
    ['terms', !chosen && current.length === 0],
    ['compare', !chosen && !quest.decision && current.some(({ target }) => target > 0)],
    ['activity', !!attempt && isActive(attempt)],
    ['plan', !chosen],
    ['review', attempt?.status === 'completed'],
    ['activity', true],
  ]
  return {
    views: (Object.keys(offered) as View[]).filter((view) => offered[view]),
    usual: preferred.find(([view, wanted]) => wanted && offered[view])?.[0] ?? 'terms',
  }
}
