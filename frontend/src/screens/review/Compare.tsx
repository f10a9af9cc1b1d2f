import { useQueries } from '@tanstack/react-query'
import { t } from 'i18next'
import { useState, type ReactNode } from 'react'
import { filesQuery, type Run } from '@/api/evidence'
import { useHarnessLabel } from '@/api/queries'
import type { Quest } from '@/api/types'
import { translated } from '@/i18n'
import { reveal } from '@/lib/invisible'
import { href, navigate } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Select } from '@/ui/Fields'
import { Badge } from '@/ui/Notice'
import { Loaded } from '@/ui/States'
import { StatusIcon } from '@/ui/Status'
import { LineCounts, Visible } from '@/ui/Text'
import { canAccept } from '../quest/attempts'
import { CheckCount } from '../QuestRow'
import { Spent } from '../quest/Spent'
import { Account, Checks, Panel } from './Evidence'
import { Label, Patch } from './Patch'

/** Attempts side by side, with one file's diff from each. */
export function Compare({ quest, runs, onAccept }: { quest: Quest; runs: Run[]; onAccept: (run: Run) => void }) {
  const label = useHarnessLabel()
  const files = useQueries({ queries: runs.map((run) => ({ ...filesQuery(run), enabled: !!run.change?.files })) })
  const paths = [...new Set(files.flatMap(({ data = [] }) => data.map(({ path }) => path)))].sort()
  const [picked, pick] = useState<string>()
  const path = picked ?? paths[0]
  const across = (draw: (run: Run, index: number) => ReactNode) =>
    runs.map((run, index) => (
      <div key={run.number} className="min-w-0">
        {draw(run, index)}
      </div>
    ))

  return (
    <div
      role="region"
      aria-label={t('quest.compare')}
      tabIndex={0}
      className="relative min-h-0 flex-1 overflow-auto p-4 outline-none"
    >
      <div className="grid gap-3" style={{ gridTemplateColumns: `repeat(${runs.length}, minmax(19rem, 1fr))` }}>
        {across((run) => (
          <section
            aria-label={t('quest.attempt', { number: run.number })}
            className="card shadow-control flex h-full flex-col gap-2 p-3.5"
          >
            <h2 className="flex items-center gap-2 text-base font-semibold">
              {run.status !== 'completed' && <StatusIcon status={run.status} named />}
              {label(run.harness)}
              {quest.decision?.attempt === run.number && quest.status === 'completed' && (
                <Badge tone="good">{t('status.completed')}</Badge>
              )}
              {run.self_reported && <Badge tone="warn">{t('quest.selfReported')}</Badge>}
            </h2>
            <p className="text-muted text-xs">
              {t('quest.attempt', { number: run.number })}
              {run.model && <Visible code>{` · ${run.model}`}</Visible>}
            </p>
            <Spent run={run} />
            {run.failure && <p className="text-bad">{translated(`failure.${run.failure.reason}`)}</p>}
            {run.change && (
              <p className="flex flex-wrap items-center gap-2 text-xs">
                <CheckCount
                  total={run.checks.length}
                  failed={run.checks.filter((check) => check.exit_code !== 0).length}
                />
                {t('review.files', { count: run.change.files, amount: run.change.files })}
                <LineCounts {...run.change} />
              </p>
            )}
            <div className="mt-auto flex gap-2 pt-1">
              <Button onClick={() => navigate(href(`/quests/${quest.id}`, { attempt: run.number }))}>
                {t('compare.open')}
              </Button>
              {canAccept(quest, run) && (
                <Button look="primary" onClick={() => onAccept(run)}>
                  {t('compare.accept')}
                </Button>
              )}
            </div>
          </section>
        ))}
        {across((run) => run.finished_at && <Checks run={run} />)}
        {path && (
          <div className="col-span-full flex items-center gap-2 pt-2">
            <span aria-hidden className="font-medium">
              {t('compare.file')}
            </span>
            <Select
              compact
              label={t('compare.file')}
              value={path}
              onChange={pick}
              options={paths.map((value) => ({ value, label: reveal(value) }))}
            />
          </div>
        )}
        {path &&
          across((run, index) => {
            const query = files[index]
            if (!run.change || !query) return null
            const untouched = <Label>{t('compare.untouched')}</Label>
            return (
              <Panel title={t('review.changes')}>
                {run.change.files === 0 ? (
                  untouched
                ) : (
                  <Loaded query={query}>
                    {(changed) => {
                      const file = changed.find((each) => each.path === path)
                      return file ? (
                        <Patch key={path} run={run} file={file} split={false} below={() => null} />
                      ) : (
                        untouched
                      )
                    }}
                  </Loaded>
                )}
              </Panel>
            )
          })}
        {across((run) => run.finished_at && <Account run={run} title={t('review.account')} />)}
      </div>
    </div>
  )
}
