import clsx from 'clsx'
import { t } from 'i18next'
import {
  ArrowDown,
  Brain,
  ChevronRight,
  CircleX,
  Info,
  LoaderCircle,
  Terminal,
  Wrench,
  type LucideIcon,
} from 'lucide-react'
import { useEffect, useMemo, useRef, useState, type ReactNode } from 'react'
import { useTranscript, type Run } from '@/api/evidence'
import type { Entry } from '@/api/types'
import { translated } from '@/i18n'
import { localizeMixed } from '@/i18n/server'
import { toggled } from '@/lib/hooks'
import { href, navigate } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Output } from '@/ui/Output'
import { Loaded } from '@/ui/States'
import { Markdown, Sentence, Visible } from '@/ui/Text'
import { VirtualList, type ListHandle } from '@/ui/VirtualList'
import { Log } from '../review/Evidence'
import { isActive, isRoutine } from './attempts'

interface Step {
  key: number
  entry: Entry
  result?: Entry
}
type Row = 'start' | Step | 'end'

/** Joins each tool's result to its call. */
function rowsOf(entries: Entry[]): Row[] {
  const steps: Step[] = []
  const calls = new Map<string | undefined, Step>()
  entries.forEach((entry, key) => {
    const call = entry.kind === 'tool_result' && calls.get(entry.call_id)
    if (call && !call.result) return void (call.result = entry)
    const step = { key, entry }
    steps.push(step)
    if (entry.kind === 'tool_call') calls.set(entry.call_id, step)
  })
  return ['start', ...steps, 'end']
}

const keyOf = (row: Row) => (typeof row === 'string' ? row : row.key)

export function Transcript({ run }: { run: Run }) {
  return <Loaded query={useTranscript(run)}>{({ entries }) => <Steps run={run} entries={entries} />}</Loaded>
}

function Steps({ run, entries }: { run: Run; entries: Entry[] }) {
  const rows = useMemo(() => rowsOf(entries), [entries])
  const list = useRef<ListHandle>(null)
  const active = isActive(run)
  const [following, setFollowing] = useState(active || run.status === 'failed')
  const [opened, setOpened] = useState<(number | string)[]>(run.failure?.reason === 'setup_failed' ? ['setup'] : [])
  const lastTop = useRef(0)

  useEffect(() => {
    if (following) list.current?.scrollToIndex(rows.length - 1, { align: 'end' })
  }, [following, rows])

  function stopFollowing() {
    // Naming this view in the address keeps it on screen when the attempt ends.
    if (following && active)
      navigate(href(`/quests/${run.questId}/activity`, { attempt: run.number }), { replace: true })
    setFollowing(false)
  }

  const folding = (key: number | string) => ({
    open: opened.includes(key),
    onToggle: () => {
      stopFollowing()
      setOpened(toggled(opened, key))
    },
  })

  function draw(row: Row) {
    if (row === 'end') return <Ending run={run} silent={entries.length === 0} />
    if (row !== 'start') return <StepView step={row} active={active} {...folding(row.key)} />
    return (
      <div className="space-y-2 pt-4">
        {run.feedback && (
          <div className="bg-accent-soft rounded-lg px-3.5 py-2.5">
            <p className="text-accent text-xs font-medium">
              {run.repair_round ? t('transcript.repair', { round: run.repair_round }) : t('retry.feedback')}
            </p>
            <p tabIndex={0} className="verbatim max-h-60 overflow-auto">
              <Visible>{run.feedback}</Visible>
            </p>
          </div>
        )}
        {run.notes.some(isRoutine) && <Remark>{t('note.single_sandbox')}</Remark>}
        {run.files.some(({ name }) => name === 'setup.log') && (
          <Folded
            icon={Terminal}
            name={t('field.setup')}
            failed={run.failure?.reason === 'setup_failed'}
            {...folding('setup')}
          >
            <Log run={run} name="setup.log" />
          </Folded>
        )}
      </div>
    )
  }

  return (
    <>
      <VirtualList
        label={t('quest.activity')}
        handle={list}
        items={rows}
        keyOf={keyOf}
        heightOf={() => 40}
        onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
          // Growing content also leaves the end behind, so only scrolling up stops the following.
          if (scrollHeight - scrollTop - clientHeight < 24) setFollowing(true)
          else if (scrollTop < lastTop.current) stopFollowing()
          lastTop.current = scrollTop
        }}
      >
        {(row) => <div className="mx-auto max-w-[52rem] px-4 py-1 sm:px-8">{draw(row)}</div>}
      </VirtualList>
      {!following && rows.length > 20 && (
        <Button icon={ArrowDown} className="absolute right-6 bottom-5" onClick={() => setFollowing(true)}>
          {t('transcript.latest')}
        </Button>
      )}
    </>
  )
}

interface Folding {
  open: boolean
  onToggle: () => void
}

function StepView({ step: { entry, result }, active, ...folding }: Folding & { step: Step; active: boolean }) {
  const { kind, text, tool } = entry
  if (kind === 'notice') return <Remark>{localizeMixed(text)}</Remark>
  if (kind === 'message') {
    return (
      <div className="py-2">
        <Markdown>{text}</Markdown>
      </div>
    )
  }
  const [firstLine = ''] = text.trimStart().slice(0, 300).split('\n')
  const running = active && kind === 'tool_call' && !result
  const icon = running
    ? LoaderCircle
    : kind === 'reasoning'
      ? Brain
      : /bash|shell|exec|command/i.test(tool ?? '')
        ? Terminal
        : Wrench
  return (
    <Folded
      icon={icon}
      name={kind === 'reasoning' ? t('transcript.reasoning') : (tool ?? t('transcript.tool'))}
      preview={firstLine}
      failed={(result ?? entry).failed}
      {...folding}
    >
      {(text !== firstLine || text.length > 60) && <Output className="bg-panel! border-t">{text}</Output>}
      {result && <Output className="border-t">{result.text}</Output>}
    </Folded>
  )
}

function Folded({
  icon,
  name,
  preview = '',
  failed,
  open,
  onToggle,
  children,
}: Folding & { icon: LucideIcon; name: string; preview?: string; failed?: boolean; children: ReactNode }) {
  const Icon = failed ? CircleX : icon
  return (
    <div className="card overflow-hidden">
      <button
        type="button"
        data-row
        aria-expanded={open}
        onClick={onToggle}
        className="hover:bg-hover flex h-7.5 w-full items-center gap-2 px-2.5 text-left text-xs -outline-offset-2"
      >
        <Icon
          className={clsx('size-3.5', failed ? 'text-bad' : 'text-muted', Icon === LoaderCircle && 'animate-spin')}
        />
        <span className="text-muted max-w-40 shrink-0 truncate font-medium">
          <Visible code>{name}</Visible>
        </span>
        <code className="flex-1 truncate">
          <Visible code>{preview}</Visible>
        </code>
        {failed && <span className="text-bad">{t('common.failed')}</span>}
        <ChevronRight className={clsx('text-muted size-3.5', open && 'rotate-90')} />
      </button>
      {open && children}
    </div>
  )
}

function Remark({ children }: { children: string }) {
  return (
    <p className="text-muted flex gap-2 px-2.5 text-xs">
      <Info className="mt-0.5 size-3.5" />
      <span className="verbatim">
        <Sentence>{children}</Sentence>
      </span>
    </p>
  )
}

function Ending({ run, silent }: { run: Run; silent: boolean }) {
  if (!isActive(run))
    return (
      <p className="text-muted py-5 text-center text-xs">
        {silent ? t('transcript.none') : t(`attempt.${run.status}`)}
      </p>
    )
  return (
    <output className="text-accent flex items-center gap-2 px-2.5 pt-3 pb-8">
      <LoaderCircle className="animate-spin" />
      <Visible>
        {translated(`phase.${run.activity?.phase}`) ?? run.activity?.title ?? t(`attempt.${run.status}`)}
      </Visible>
    </output>
  )
}
