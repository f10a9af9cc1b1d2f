import clsx from 'clsx'
import { CircleAlert, CircleCheck, Info, TriangleAlert, type LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'

const tones = {
  plain: { icon: Info, text: 'text-muted', surface: 'border-line bg-sunken' },
  accent: { icon: Info, text: 'text-accent', surface: 'border-accent/20 bg-accent-soft' },
  good: { icon: CircleCheck, text: 'text-good', surface: 'border-good/20 bg-good-soft' },
  warn: { icon: TriangleAlert, text: 'text-warn', surface: 'border-warn/20 bg-warn-soft' },
  bad: { icon: CircleAlert, text: 'text-bad', surface: 'border-bad/20 bg-bad-soft' },
}

export type Tone = keyof typeof tones

interface NoticeProps {
  tone?: Tone
  icon?: LucideIcon
  title: ReactNode
  actions?: ReactNode
  className?: string
  children?: ReactNode
}

/** What happened, what to do about it, and the button that does it. */
export function Notice({ tone = 'plain', icon, title, actions, className, children }: NoticeProps) {
  const Icon = icon ?? tones[tone].icon
  return (
    <div
      role={tone === 'bad' ? 'alert' : 'note'}
      className={clsx('flex gap-2.5 rounded-lg border px-3.5 py-2.5', tones[tone].surface, className)}
    >
      <Icon className={clsx('mt-0.5', tones[tone].text)} />
      <div className="flex min-w-0 flex-1 flex-wrap items-center gap-x-4 gap-y-2">
        <div className="min-w-0 flex-1 basis-72 space-y-1 wrap-anywhere">
          <p className="font-medium">{title}</p>
          {children}
        </div>
        {actions && <div className="flex flex-wrap gap-2 empty:hidden">{actions}</div>}
      </div>
    </div>
  )
}

export function Badge({ tone = 'plain', icon: Icon, className, children }: Omit<NoticeProps, 'title' | 'actions'>) {
  return (
    <span
      className={clsx(
        'inline-flex h-5 shrink-0 items-center gap-1 rounded-full border px-2 text-xs font-normal whitespace-nowrap',
        tones[tone].surface,
        tones[tone].text,
        className,
      )}
    >
      {Icon && <Icon className="size-3" />}
      {children}
    </span>
  )
}
