import clsx from 'clsx'
import { ChevronRight } from 'lucide-react'
import { useEffect, type ReactNode } from 'react'
import { useCommand } from '@/lib/commands'
import { useScroller } from '@/lib/hooks'
import { reveal } from '@/lib/invisible'
import { navigate } from '@/lib/route'
import { Hint } from './Fields'
import { Visible } from './Text'

interface PageProps {
  title: string
  parent?: { label: string; to: string }
  /** Stands right after the title. */
  badge?: ReactNode
  actions?: ReactNode
  children: ReactNode
}

export function Page({ title, parent, badge, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${reveal(title)} · KAIWU`
  }, [title])
  return (
    <>
      <header className="flex min-h-12 shrink-0 flex-wrap items-center gap-x-3 gap-y-1.5 border-b px-4 py-2">
        <div className="flex min-w-0 flex-1 basis-40 items-center gap-2">
          {parent && (
            <a href={parent.to} className="text-muted hover:text-ink flex shrink-0 items-center gap-1.5 max-sm:hidden">
              {parent.label}
              <ChevronRight className="size-3.5" />
            </a>
          )}
          <h1 className="truncate text-base font-semibold">
            <Visible>{title}</Visible>
          </h1>
          {badge}
        </div>
        <div className="flex flex-wrap items-center gap-1.5">{actions}</div>
      </header>
      {children}
    </>
  )
}

/** The scrolling part of a page, at a width that reads well. */
export function Column({ wide, children }: { wide?: boolean; children: ReactNode }) {
  const scroller = useScroller()
  return (
    <div ref={scroller} tabIndex={0} className="relative min-h-0 flex-1 overflow-y-auto outline-none">
      <div className={clsx('mx-auto space-y-6 px-4 py-6 sm:px-8', wide ? 'max-w-6xl' : 'max-w-[50rem]')}>
        {children}
      </div>
    </div>
  )
}

export function Section({
  title,
  hint,
  actions,
  children,
}: {
  title: string
  hint?: string
  actions?: ReactNode
  children?: ReactNode
}) {
  return (
    <section className="min-w-0 space-y-2.5">
      <div className="flex flex-wrap items-end justify-between gap-2">
        <div className="min-w-0 flex-1 basis-48">
          <h2 className="text-base font-semibold">{title}</h2>
          {hint && <Hint>{hint}</Hint>}
        </div>
        {actions}
      </div>
      {children}
    </section>
  )
}

/** One line of a card: what it is on the left, its control on the right. */
export function Row({ title, hint, children }: { title: ReactNode; hint?: string; children?: ReactNode }) {
  return (
    <div className="flex flex-wrap items-center gap-x-6 gap-y-2 px-4 py-3">
      <div className="min-w-0 flex-1 basis-52 wrap-anywhere">
        <div className="flex flex-wrap items-center gap-2 font-medium">{title}</div>
        {hint && <Hint>{hint}</Hint>}
      </div>
      <div className="flex min-w-0 flex-wrap items-center gap-2">{children}</div>
    </div>
  )
}

export function Fold({
  summary,
  open,
  className,
  children,
}: {
  summary: string
  open?: boolean
  className?: string
  children: ReactNode
}) {
  return (
    <details open={open} className={className}>
      <summary className="text-muted hover:text-ink flex w-fit cursor-default items-center gap-1 rounded pr-1 font-medium select-none">
        <ChevronRight className="size-3.5 [[open]>summary>&]:rotate-90" />
        {summary}
      </summary>
      <div className="mt-3 space-y-4">{children}</div>
    </details>
  )
}

interface Tab {
  label: string
  to: string
  current: boolean
}

/** The views of one page. The digits switch between them. */
export function Tabs({ label, tabs, children }: { label: string; tabs: Tab[]; children?: ReactNode }) {
  return (
    <div className="flex min-h-10 shrink-0 flex-wrap items-center gap-x-3 gap-y-1.5 border-b px-3 py-1.5">
      <nav aria-label={label} className="mr-auto flex flex-wrap gap-0.5">
        {tabs.map((tab, index) => (
          <TabLink key={tab.label} tab={tab} keys={String(index + 1)} />
        ))}
      </nav>
      {children}
    </div>
  )
}

function TabLink({ tab: { label, to, current }, keys }: { tab: Tab; keys: string }) {
  useCommand({ label, keys, run: () => navigate(to) })
  return (
    <a
      href={to}
      aria-current={current && 'page'}
      className={clsx('rounded-md px-2.5 py-1 font-medium', current ? 'bg-active' : 'text-muted hover:text-ink')}
    >
      {label}
    </a>
  )
}

/** The bar under a form or a card, with the buttons that settle it. */
export function Footer({ hint, children }: { hint?: string; children: ReactNode }) {
  return (
    <div className="flex shrink-0 flex-wrap items-center justify-end gap-2 border-t px-4 py-2.5">
      <p className="text-muted min-w-0 flex-1 basis-40 text-xs">{hint}</p>
      <div className="flex flex-wrap justify-end gap-2">{children}</div>
    </div>
  )
}
