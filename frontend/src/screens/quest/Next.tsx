import { t } from 'i18next'
import { ArrowRight } from 'lucide-react'
import { useQuests } from '@/api/queries'
import type { Quest } from '@/api/types'
import { href, navigate } from '@/lib/route'
import { Action } from '@/ui/Button'
import { NEEDS_YOU } from '@/ui/Status'

/** Once this Quest is settled, the way to the next one that waits for the person. */
export function Next({ quest }: { quest: Quest }) {
  const waiting = useQuests({ status: NEEDS_YOU.join(), sort: 'priority', limit: 2 }).data
  const next = waiting?.find(({ id }) => id !== quest.id)
  if (!next) return null
  return (
    <Action look="quiet" icon={ArrowRight} keys="n" run={() => navigate(href(`/quests/${next.id}`))}>
      {t('quest.next')}
    </Action>
  )
}
