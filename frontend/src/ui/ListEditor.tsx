import clsx from 'clsx'
import { t } from 'i18next'
import { Plus, X } from 'lucide-react'
import { useRef, type KeyboardEvent } from 'react'
import { flushSync } from 'react-dom'
import { Hint, TextArea } from './Fields'

interface ListEditorProps {
  label: string
  items: string[]
  onChange: (items: string[]) => void
  hint?: string
  placeholder?: string
  code?: boolean
}

export const withoutBlanks = (items: string[]) => items.map((item) => item.trim()).filter(Boolean)

/** A list of texts. Enter starts the next one and Shift+Enter breaks a line. The last row is always empty. */
export function ListEditor({ label, items, onChange, hint, placeholder, code }: ListEditorProps) {
  const list = useRef<HTMLUListElement>(null)
  const rows = items.at(-1) === '' ? items : [...items, '']

  function changeAndFocus(next: string[], index: number) {
    flushSync(() => onChange(next))
    const field = list.current?.querySelectorAll('textarea')[index]
    field?.focus()
    field?.setSelectionRange(field.value.length, field.value.length)
  }

  function onKeyDown(event: KeyboardEvent, index: number) {
    if (event.shiftKey || event.ctrlKey || event.metaKey) return
    if (event.key === 'Enter') {
      event.preventDefault()
      if (rows[index]) changeAndFocus(rows[index + 1] === '' ? rows : rows.toSpliced(index + 1, 0, ''), index + 1)
    } else if (event.key === 'Backspace' && !rows[index] && index > 0) {
      event.preventDefault()
      changeAndFocus(rows.toSpliced(index, 1), index - 1)
    }
  }

  return (
    <fieldset className="min-w-0 space-y-1.5">
      <legend className="font-medium">{label}</legend>
      <ul ref={list} className="control outline-accent divide-y p-0 -outline-offset-1 has-[textarea:focus]:outline-2">
        {rows.map((row, index) => (
          <li key={index} className="flex items-start gap-1.5 px-2">
            <span aria-hidden className="text-muted grid h-7.5 w-4 shrink-0 place-items-center font-mono text-xs">
              {row ? '•' : <Plus className="size-3" />}
            </span>
            <TextArea
              aria-label={`${label} ${index + 1}`}
              value={row}
              placeholder={index === 0 ? placeholder : t('common.addAnother')}
              onChange={(text) => onChange(rows.with(index, text))}
              onKeyDown={(event) => onKeyDown(event, index)}
              className={clsx(
                'min-w-0 flex-1 py-[5px] leading-5 outline-none placeholder:font-sans placeholder:text-sm',
                code && 'font-mono text-xs',
              )}
            />
            {row && (
              <button
                type="button"
                tabIndex={-1}
                aria-label={t('common.remove')}
                onClick={() => onChange(rows.toSpliced(index, 1))}
                className="text-muted hover:text-ink grid h-7.5 w-6 place-items-center"
              >
                <X className="size-3.5" />
              </button>
            )}
          </li>
        ))}
      </ul>
      {hint && <Hint>{hint}</Hint>}
    </fieldset>
  )
}
