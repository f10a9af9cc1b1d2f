import clsx from 'clsx'
import { LoaderCircle, type LucideIcon } from 'lucide-react'
import type { ComponentProps } from 'react'
import { keyCaps, useCommand } from '@/lib/commands'

const looks = {
  primary: 'bg-brand text-white shadow-control hover:brightness-110',
  plain: 'border border-edge bg-raised shadow-control hover:bg-sunken',
  quiet: 'text-muted hover:bg-active hover:text-ink',
  danger: 'border border-edge bg-raised text-bad shadow-control hover:bg-bad-soft',
}

interface ButtonProps extends ComponentProps<'button'> {
  look?: keyof typeof looks
  icon?: LucideIcon
  busy?: boolean
  /** Names a button that shows only its icon. */
  label?: string
}

export function Button({ look = 'plain', icon, busy, label, className, disabled, children, ...rest }: ButtonProps) {
  const Icon = busy ? LoaderCircle : icon
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      disabled={disabled || busy}
      className={clsx(
        'inline-flex h-7.5 shrink-0 items-center justify-center gap-1.5 rounded-md font-medium whitespace-nowrap select-none focus-visible:outline-offset-1 disabled:pointer-events-none disabled:opacity-50',
        children ? 'px-2.5' : 'w-7.5',
        looks[look],
        className,
      )}
      {...rest}
    >
      {Icon && <Icon className={clsx('size-[15px]', busy && 'animate-spin')} />}
      {children}
    </button>
  )
}

interface ActionProps extends Omit<ButtonProps, 'onClick' | 'children'> {
  children: string
  keys?: string
  /** While false, only a click runs it. */
  armed?: boolean
  run: () => void
}

/** A button that is also in the palette, and answers to its keys. */
export function Action({ children, keys, armed = true, run, ...rest }: ActionProps) {
  useCommand({ label: children, keys, run }, armed && !rest.disabled && !rest.busy)
  return (
    <Button onClick={run} {...rest}>
      {children}
      {keys && <Keys keys={keys} onBrand={rest.look === 'primary'} className="ml-0.5 max-md:hidden" />}
    </Button>
  )
}

export function Keys({
  keys,
  onBrand,
  spoken,
  className,
}: {
  keys: string
  onBrand?: boolean
  spoken?: boolean
  className?: string
}) {
  return (
    <span aria-hidden={!spoken} className={clsx('inline-flex gap-0.5', className)}>
      {keyCaps(keys).map((cap) => (
        <kbd
          key={cap}
          className={clsx(
            'min-w-4 rounded px-1 text-center font-sans text-[10.5px] leading-4 font-medium',
            onBrand ? 'bg-[#0002] text-white' : 'bg-active text-muted',
          )}
        >
          {cap}
        </kbd>
      ))}
    </span>
  )
}
