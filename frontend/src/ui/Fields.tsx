import clsx from 'clsx'
import { ChevronDown, type LucideIcon } from 'lucide-react'
import { createContext, use, useId, useState, type ComponentProps, type ReactNode } from 'react'
import TextareaAutosize, { type TextareaAutosizeProps } from 'react-textarea-autosize'
import { Sentence } from './Text'

const Labelled = createContext<{ id?: string; 'aria-describedby'?: string }>({})

/** Labels the one control inside it. */
export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  const id = useId()
  return (
    <div className="min-w-0 space-y-1.5">
      <label htmlFor={id} className="block font-medium">
        {label}
      </label>
      <Labelled value={{ id, 'aria-describedby': hint && `${id}-hint` }}>{children}</Labelled>
      {hint && <Hint id={`${id}-hint`}>{hint}</Hint>}
    </div>
  )
}

export function Hint({ id, children }: { id?: string; children: string }) {
  return (
    <p id={id} className="text-muted text-xs">
      <Sentence>{children}</Sentence>
    </p>
  )
}

type Controlled<Props, Value = string> = Omit<Props, 'value' | 'onChange'> & {
  value: Value
  onChange: (value: Value) => void
}

// macOS would otherwise turn the quotes and dashes of a command into typography.
const asTyped = { autoComplete: 'off', autoCorrect: 'off', autoCapitalize: 'off', spellCheck: false }

export function Input({ onChange, className = 'control', ...rest }: Controlled<ComponentProps<'input'>>) {
  return (
    <input
      {...use(Labelled)}
      {...asTyped}
      className={className}
      onChange={(event) => onChange(event.target.value)}
      {...rest}
    />
  )
}

/** An empty field is `undefined`. */
export function NumberInput({ value, onChange, ...rest }: Controlled<ComponentProps<'input'>, number | undefined>) {
  // On the way to 0.05 the text is "0.0", which the number alone would write back as "0".
  const [typed, setTyped] = useState<string>()
  return (
    <Input
      type="number"
      min={0}
      value={typed ?? String(value ?? '')}
      onChange={(text) => {
        setTyped(text)
        onChange(text ? Number(text) : undefined)
      }}
      onBlur={() => setTyped(undefined)}
      {...rest}
    />
  )
}

export function TextArea({ onChange, className = 'control', ...rest }: Controlled<TextareaAutosizeProps>) {
  return (
    <TextareaAutosize
      {...use(Labelled)}
      {...asTyped}
      className={clsx('block resize-none', className)}
      onChange={(event) => onChange(event.target.value)}
      {...rest}
    />
  )
}

interface Choice<T> {
  value: T
  label: string
  icon?: LucideIcon
}

interface ChoiceProps<T> {
  value: T
  onChange: (value: T) => void
  options: readonly Choice<T>[]
  label?: string
}

export function Select<T extends string>({
  value,
  onChange,
  options,
  label,
  compact,
}: ChoiceProps<T> & { compact?: boolean }) {
  return (
    <span className={clsx('relative block', compact && 'max-w-80 min-w-0')}>
      <select
        {...use(Labelled)}
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.target.value as T)}
        className={clsx(
          'control appearance-none truncate pr-7',
          compact && 'min-h-7 py-0.5 text-xs',
          !value && compact && 'text-muted border-dashed',
        )}
      >
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {option.label}
          </option>
        ))}
      </select>
      <ChevronDown className="text-muted pointer-events-none absolute top-1/2 right-2 size-3.5 -translate-y-1/2" />
    </span>
  )
}

/** A few choices, all in sight. One with an icon shows only that. */
export function Segmented<T extends string>({ value, onChange, options, label }: ChoiceProps<T>) {
  const name = useId()
  return (
    <div role="radiogroup" aria-label={label} className="bg-active inline-flex shrink-0 rounded-md p-0.5">
      {options.map(({ icon: Icon, ...option }) => (
        <label
          key={option.value}
          title={Icon && option.label}
          className="text-muted has-checked:bg-chosen has-checked:text-ink has-checked:shadow-control outline-accent relative flex h-6 items-center rounded-[5px] px-2.5 text-xs font-medium has-focus-visible:outline-2"
        >
          <input
            type="radio"
            name={name}
            checked={option.value === value}
            onChange={() => onChange(option.value)}
            className="absolute inset-0 size-full opacity-0"
          />
          {Icon && <Icon className="size-3.5" />}
          <span className={Icon && 'sr-only'}>{option.label}</span>
        </label>
      ))}
    </div>
  )
}

interface CheckboxProps {
  checked: boolean
  onChange: (checked: boolean) => void
  hint?: string
  disabled?: boolean
  /** Makes it one of the radio buttons of this name. */
  radio?: string
  children: ReactNode
}

export function Checkbox({ checked, onChange, hint, disabled, radio, children }: CheckboxProps) {
  return (
    <label className="flex items-start gap-2">
      <input
        type={radio ? 'radio' : 'checkbox'}
        name={radio}
        checked={checked}
        disabled={disabled}
        onChange={(event) => onChange(event.target.checked)}
        className="mt-[3px] size-3.5 shrink-0 focus-visible:outline-offset-1 disabled:opacity-60"
      />
      <span className="min-w-0 wrap-anywhere">
        {children}
        {hint && <span className="text-muted block text-xs">{hint}</span>}
      </span>
    </label>
  )
}
