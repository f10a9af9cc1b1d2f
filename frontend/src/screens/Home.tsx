import { t } from 'i18next'
import { Coffee, Sparkles } from 'lucide-react'

import { useCounts, useQuests } from '@/api/queries'
import type { Status } from '@/api/types'
import { formatNumber } from '@/lib/format'
import { overlay } from '@/lib/overlay'
import { href, navigate } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Page } from '@/ui/Page'
import { Empty, Loaded } from '@/ui/States'
import { countOf, NEEDS_YOU, StatusIcon, UNDER_WAY } from '@/ui/Status'
import { QuestRow } from './QuestRow'

const ROWS_PER_GROUP = 12

export function Home() {
  const counts = useCounts()
  const plan = (
    <Button icon={Sparkles} onClick={() => overlay.set('plan')}>
      {t('plan.ask')}
    </Button>
  )
  return (
    <Page title={t('home.title')} actions={plan}>
      <div className="flex flex-1 flex-col overflow-y-auto">
        <Loaded query={counts}>
          {(data) =>
            countOf(data, NEEDS_YOU) === 0 && (
              <Empty icon={Coffee} title={t('home.clear')} hint={t('home.clearHint')}>
                <Button look="primary" onClick={() => navigate(href('/quests/new'))}>
                  {t('editor.new')}
                </Button>
              </Empty>
            )
          }
        </Loaded>
        {[...NEEDS_YOU.map((status) => [status]), UNDER_WAY].map((statuses) => (
          <Group key={statuses[0]} statuses={statuses} count={countOf(counts.data, statuses)} />
        ))}
      </div>
    </Page>
  )
}

function Group({ statuses, count }: { statuses: Status[]; count: number }) {
  const status = statuses.join()
  const quests = useQuests({ status, sort: 'priority', limit: ROWS_PER_GROUP })
  const [lead = 'running'] = statuses
  if (count === 0) return null
  return (
    <section>
      <h2 className="bg-sunken sticky top-0 z-10 flex h-9 items-center gap-2 border-b px-4 font-medium">
        <StatusIcon status={lead} />
        {statuses.length > 1 ? t('home.underWay') : t(`status.${lead}`)}
        <span className="text-muted font-normal tabular-nums">{formatNumber(count)}</span>
        {count > ROWS_PER_GROUP && (
          <a href={href('/quests', { status })} className="link ml-auto text-xs font-normal">
            {t('home.showAll')}
          </a>
        )}
      </h2>
      <Loaded query={quests}>{(items) => items.map((quest) => <QuestRow key={quest.id} quest={quest} />)}</Loaded>
    </section>
  )
}
