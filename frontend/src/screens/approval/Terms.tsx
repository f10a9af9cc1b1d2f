import clsx from 'clsx'
import { t } from 'i18next'
import {
  Bot,
  Coins,
  Copy,
  FolderGit2,
  FolderOpen,
  Globe,
  ListChecks,
  PenLine,
  Shield,
  Terminal,
  Timer,
  Variable,
  Workflow,
  type LucideIcon,
} from 'lucide-react'
import type { ReactNode } from 'react'
import { useHarnessLabel } from '@/api/queries'
import type { Card, Schemas } from '@/api/types'
import { formatDuration, formatNumber } from '@/lib/format'

import { CodeList } from '@/ui/States'
import { HighRisk } from '@/ui/Status'
import { Code, Visible } from '@/ui/Text'
import { QuestLink } from '../editor/Pickers'
import { variableLines } from '../variables'
import { Reworded } from './Reworded'

type Covered = Schemas['Brief'] & Schemas['Terms']
type Term = keyof Covered

const aside = (text: string) => <p className="text-muted text-xs">{text}</p>
const codes = (items: string[]) => items.length > 0 && <CodeList items={items} />
const commands = (items: string[]) =>
  items.length > 0 &&
  items.map((command, index) => (
    <p key={index} className="*:inline-block">
      <Code>{command}</Code>
    </p>
  ))
const prose = (text: string, other?: string) => (
  <p className="verbatim text-base">
    <Reworded text={text} other={other} />
  </p>
)
const bullets = (items: string[], others?: string[]) =>
  items.length > 0 && (
    <ul className="marker:text-muted list-disc space-y-1 pl-4.5">
      {items.map((item, index) => (
        <li key={index}>{prose(item, others?.includes(item) ? item : others?.[index])}</li>
      ))}
    </ul>
  )

/**
 * Everything that a digest covers, as plain text so that nothing can hide in markup.
 * A term that the API adds fails the type check until it is drawn here. One with an icon is a permission.
 */
const terms: Record<Term, { icon?: LucideIcon; draw: (covered: Covered, other?: Covered) => ReactNode }> = {
  title: {
    draw: ({ title }) => (
      <p className="text-xl font-semibold wrap-anywhere">
        <Visible>{title}</Visible>
      </p>
    ),
  },
  goal: { draw: ({ goal }, other) => goal && prose(goal, other?.goal) },
  acceptance_criteria: { draw: (covered, other) => bullets(covered.acceptance_criteria, other?.acceptance_criteria) },
  constraints: { draw: ({ constraints }, other) => bullets(constraints, other?.constraints) },
  verification: { draw: ({ verification }, other) => bullets(verification, other?.verification) },
  targets: { icon: Bot, draw: ({ targets }) => targets.map((target, index) => <Target key={index} target={target} />) },
  repository: { icon: FolderGit2, draw: ({ repository }) => <Repository repository={repository} /> },
  requires_write: {
    icon: PenLine,
    draw: ({ requires_write: writes, targets }) => (
      <>
        <p className="font-medium">{t(writes ? 'terms.write' : 'terms.readOnly')}</p>
        {aside(t(targets.some(isOutside) ? 'terms.unenforced' : writes ? 'terms.writeHint' : 'terms.readOnlyHint'))}
      </>
    ),
  },
  network: {
    icon: Globe,
    draw: ({ network, targets }) => (
      <>
        {codes(network) || <p className="font-medium">{t('terms.noNetwork')}</p>}
        {targets.some(isOutside) && aside(t('terms.unenforced'))}
      </>
    ),
  },
  read_paths: { icon: FolderOpen, draw: (covered) => codes(covered.read_paths) },
  copy: { icon: Copy, draw: ({ copy }) => codes(copy) },
  env: { icon: Variable, draw: ({ env }) => codes(variableLines(env)) },
  setup: { icon: Terminal, draw: ({ setup }) => commands(setup) },
  checks: { icon: ListChecks, draw: ({ checks }) => commands(checks) },
  timeout_seconds: { icon: Timer, draw: (covered) => formatDuration(covered.timeout_seconds * 1000, 'long') },
  token_budget: {
    icon: Coins,
    draw: ({ token_budget, targets }) =>
      t(targets.length > 1 ? 'terms.tokensEach' : 'common.tokens', { amount: formatNumber(token_budget) }),
  },
  depends_on: {
    icon: Workflow,
    draw: ({ depends_on: ids }) => ids.length > 0 && ids.map((id) => <QuestLink key={id} id={id} />),
  },
  risk_level: { icon: Shield, draw: ({ risk_level: risk }) => (risk === 'high' ? <HighRisk /> : t(`risk.${risk}`)) },
}

const isOutside = (target: Schemas['Target']) => target.driver === 'jsonl'

function Target({ target }: { target: Schemas['Target'] }) {
  const label = useHarnessLabel()
  return (
    <div className="space-y-0.5 not-first:pt-1.5">
      <p>
        <span className="font-medium">{label(target.harness)}</span>
        {target.model && <Visible code>{` · ${target.model}`}</Visible>}
      </p>
      <p className="text-muted text-xs">
        <Visible code>
          {target.base_url === 'scripted:demo' ? t('terms.scripted') : (target.outbox ?? target.base_url ?? '')}
        </Visible>
        {target.command && target.wire && ` · ${target.wire}`}
      </p>
      {codes(target.command ?? [])}
      {codes(variableLines(target.env))}
    </div>
  )
}

function Repository({ repository: { root, subdir, branch, uncommitted } }: { repository: Schemas['Repository'] }) {
  return (
    <>
      <p>
        <Visible code>{subdir ? `${root}/${subdir}` : root}</Visible>
      </p>
      <p className="text-muted text-xs">
        {t('field.branch')} <Code>{branch}</Code>
      </p>
      {uncommitted &&
        aside(t('terms.uncommitted', { count: uncommitted.file_count, tree: uncommitted.tree.slice(0, 8) }))}
      {uncommitted && <div className="max-h-28 overflow-auto">{codes(uncommitted.files)}</div>}
    </>
  )
}

type TermsProps = Pick<Card, 'brief' | 'terms'> & Partial<Pick<Card, 'previous' | 'changed'>>

export function Terms({
  brief,
  terms: resolved,
  previous,
  changed = [],
  children,
}: TermsProps & { children?: ReactNode }) {
  const current = { ...brief, ...resolved }
  const rows = (Object.keys(terms) as Term[])
    .map((name) => {
      const { icon, draw } = terms[name]
      const earlier = previous && changed.includes(name) ? { ...previous.brief, ...previous.terms } : undefined
      const before = earlier && (draw(earlier, current) || t('common.none'))
      return { name, Icon: icon, before, now: draw(current, earlier) || (before && t('common.none')) }
    })
    .filter(({ now }) => !!now)

  const [title, ...writing] = rows
    .filter(({ Icon }) => !Icon)
    .map(({ name, now, before }) => (
      <div key={name} className={clsx('space-y-1', before && 'border-warn border-l-2 pl-3')}>
        {name !== 'title' && <p className="text-muted text-xs font-medium">{t(`field.${name}`)}</p>}
        {now}
        <Before>{before}</Before>
      </div>
    ))

  // In one column the permissions come first, so that no long goal can push them out of sight.
  return (
    <div className="@container">
      <div className="grid grid-cols-1 items-start gap-x-10 gap-y-5 @3xl:grid-cols-[minmax(0,1fr)_28rem] @3xl:grid-rows-[auto_auto_1fr]">
        {title}
        <dl className="card shadow-control divide-y overflow-hidden @3xl:row-span-3">
          {rows.map(
            ({ name, Icon, now, before }) =>
              Icon && (
                <div key={name} className={clsx('flex gap-x-3 px-3.5 py-2 @max-sm:flex-col', before && 'bg-warn-soft')}>
                  <dt className="text-muted flex w-30 shrink-0 gap-2">
                    <Icon className="mt-0.5" />
                    {t(`field.${name}`)}
                  </dt>
                  <dd className="min-w-0 flex-1 space-y-1 wrap-anywhere">
                    {now}
                    <Before>{before}</Before>
                  </dd>
                </div>
              ),
          )}
        </dl>
        <div className="space-y-5">{writing}</div>
        {children && <div className="space-y-3 border-t pt-4">{children}</div>}
      </div>
    </div>
  )
}

function Before({ children }: { children: ReactNode }) {
  return (
    children && (
      <div className="text-muted flex flex-wrap items-baseline gap-x-2 **:text-xs **:font-normal">
        <span className="text-warn">{t('terms.before')}</span>
        <div className="min-w-0 space-y-1">{children}</div>
      </div>
    )
  )
}
