import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { ChevronRight } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { logQuery, type Run } from '@/api/evidence'
import type { Schemas } from '@/api/types'
import { formatDuration } from '@/lib/format'
import { Checkbox } from '@/ui/Fields'
import { Output } from '@/ui/Output'
import { Loaded } from '@/ui/States'
import { Verdict } from '@/ui/Status'
import { Markdown, Visible } from '@/ui/Text'

export function Panel({ title, aside, children }: { title: string; aside?: string; children: ReactNode }) {
  return (
    <section className="card min-w-0 overflow-hidden">
      <h2 className="bg-sunken flex min-h-9 flex-wrap items-center justify-between gap-x-3 border-b px-3 py-1 font-medium">
        {title}
        <span className="text-muted text-xs font-normal">{aside}</span>
      </h2>
      {children}
    </section>
  )
}

export function Checks({ run }: { run: Run }) {
  const passed = run.checks.filter((check) => check.exit_code === 0).length
  return (
    <Panel
      title={t('field.checks')}
      aside={run.checks.length > 0 ? t('review.checkCount', { passed, total: run.checks.length }) : undefined}
    >
      {run.checks.length === 0 && <p className="text-muted px-3 py-2">{t('review.noChecks')}</p>}
      <div className="divide-y">
        {run.checks.map((check, index) => (
          <CheckRow key={index} run={run} check={check} />
        ))}
      </div>
    </Panel>
  )
}

function CheckRow({
  run,
  check: { command, exit_code: code, duration_ms, log },
}: {
  run: Run
  check: Schemas['Check']
}) {
  const [open, setOpen] = useState(code !== 0)
  return (
    <div>
      <button
        type="button"
        aria-expanded={open}
        disabled={!log}
        onClick={() => setOpen(!open)}
        className="hover:bg-hover flex w-full items-center gap-2 px-3 py-2 text-left -outline-offset-2"
      >
        <Verdict ok={code === 0} />
        <code className="verbatim min-w-0 flex-1 text-xs">
          <Visible code>{command}</Visible>
        </code>
        {code !== 0 && <span className="text-bad text-xs">{t('review.exitCode', { code })}</span>}
        <span className="text-muted text-xs">{formatDuration(duration_ms)}</span>
        {log && <ChevronRight className={`text-muted size-3.5 ${open ? 'rotate-90' : ''}`} />}
      </button>
      {open && log && <Log run={run} name={log} />}
    </div>
  )
}

export function Log({ run, name }: { run: Run; name: string }) {
  return <Loaded query={useQuery(logQuery(run, name))}>{(text) => <Output className="border-t">{text}</Output>}</Loaded>
}

export function Criteria({
  criteria,
  met,
  onToggle,
}: {
  criteria: string[]
  met: number[]
  onToggle?: (index: number, met: boolean) => void
}) {
  return (
    <Panel title={t('field.acceptance_criteria')} aside={`${met.length} / ${criteria.length}`}>
      <div className="space-y-1.5 px-3 py-2">
        {criteria.map((text, index) => (
          <Checkbox
            key={index}
            checked={met.includes(index)}
            disabled={!onToggle}
            onChange={(on) => onToggle?.(index, on)}
          >
            <Visible>{text}</Visible>
          </Checkbox>
        ))}
      </div>
    </Panel>
  )
}

export function Account({ run, title }: { run: Run; title: string }) {
  return (
    <Panel title={title} aside={t('review.ownWords')}>
      <div className="px-4 py-3">
        {run.result ? <Markdown>{run.result}</Markdown> : <p className="text-muted">{t('review.noAnswer')}</p>}
      </div>
    </Panel>
  )
}
