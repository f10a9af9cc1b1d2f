import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { Plus, X } from 'lucide-react'
import { useState } from 'react'
import { questQuery, useHarnesses, useProjects } from '@/api/queries'
import type { Schemas } from '@/api/types'
import { toggled } from '@/lib/hooks'
import { href } from '@/lib/route'
import { Button } from '@/ui/Button'
import { Field, Input, NumberInput, Select } from '@/ui/Fields'
import { QuestName } from '@/ui/Status'
import { useQuestSearch } from '../search'

interface Picker<T> {
  value: T
  onChange: (value: T) => void
}

export function ProjectField(picker: Picker<string>) {
  const projects = useProjects().data ?? []
  return (
    <Field label={t('field.project')}>
      <Select {...picker} options={projects.map(({ slug, name }) => ({ value: slug, label: name }))} />
    </Field>
  )
}

/** With `unchanged`, the first choice is to name none. */
export function HarnessField({
  label = t('field.harness'),
  unchanged,
  ...picker
}: Picker<string> & { label?: string; unchanged?: string }) {
  const harnesses = useHarnesses().data ?? [{ name: picker.value, label: picker.value }]
  const options = harnesses.filter(({ name }) => name).map(({ name, label }) => ({ value: name, label }))
  return (
    <Field label={label}>
      <Select {...picker} options={unchanged ? [{ value: '', label: unchanged }, ...options] : options} />
    </Field>
  )
}

export function ChoiceFields({ value, onChange, label }: Picker<Schemas['Choice']> & { label?: string }) {
  const usual = useHarnesses().data?.find(({ name }) => name === value.harness)?.model
  return (
    <>
      <HarnessField label={label} value={value.harness} onChange={(harness) => onChange({ harness, model: '' })} />
      <Input
        aria-label={t('field.model')}
        placeholder={usual ?? t('field.model')}
        value={value.model ?? ''}
        onChange={(model) => onChange({ ...value, model })}
      />
    </>
  )
}

export function Comparisons({ value, onChange, first }: Picker<Schemas['Choice'][]> & { first: string }) {
  const taken = [first, ...value.map(({ harness }) => harness)]
  const next = useHarnesses().data?.find(({ name }) => !taken.includes(name))?.name ?? first
  return (
    <>
      {value.map((choice, index) => (
        <div key={index} className="relative space-y-1.5 pt-1.5">
          <ChoiceFields
            label={t('editor.comparedWith', { number: index + 1 })}
            value={choice}
            onChange={(changed) => onChange(value.with(index, changed))}
          />
          <Button
            look="quiet"
            icon={X}
            label={t('common.remove')}
            className="absolute top-0 right-0"
            onClick={() => onChange(value.toSpliced(index, 1))}
          />
        </div>
      ))}
      <Button look="quiet" icon={Plus} className="-ml-2" onClick={() => onChange([...value, { harness: next }])}>
        {t('editor.compare')}
      </Button>
    </>
  )
}

type Limits = Pick<Schemas['Terms'], 'timeout_seconds' | 'token_budget'>

/** An empty limit is 0, which means the one in `usual`. */
export function LimitFields({
  value,
  onChange,
  usual,
}: {
  value: Limits
  onChange: (changes: Partial<Limits>) => void
  usual?: Limits
}) {
  const minutes = (seconds: number) => Math.round(seconds / 0.6) / 100 || undefined
  return (
    <div className="grid grid-cols-2 gap-3">
      <Field label={t('field.minutes')}>
        <NumberInput
          step="any"
          placeholder={usual && String(minutes(usual.timeout_seconds))}
          value={minutes(value.timeout_seconds)}
          onChange={(typed = 0) => onChange({ timeout_seconds: Math.round(typed * 60) })}
        />
      </Field>
      <Field label={t('field.token_budget')}>
        <NumberInput
          placeholder={usual && String(usual.token_budget)}
          value={value.token_budget || undefined}
          onChange={(token_budget = 0) => onChange({ token_budget })}
        />
      </Field>
    </div>
  )
}

export function QuestLink({ id }: { id: number }) {
  const quest = useQuery(questQuery(id)).data
  return (
    <a href={href(`/quests/${id}`)} className="block min-w-0 hover:underline">
      {quest ? <QuestName quest={quest} /> : `#${id}`}
    </a>
  )
}

export function Prerequisites({
  value,
  onChange,
  project,
  self,
}: Picker<number[]> & { project: string; self?: number }) {
  const [text, setText] = useState('')
  const found = useQuestSearch(text, project).filter(({ id }) => text && id !== self && !value.includes(id))
  return (
    <Field label={t('field.depends_on')}>
      {value.map((id) => (
        <div key={id} className="flex items-center justify-between gap-1">
          <QuestLink id={id} />
          <Button look="quiet" icon={X} label={t('common.remove')} onClick={() => onChange(toggled(value, id))} />
        </div>
      ))}
      <Input value={text} onChange={setText} placeholder={t('editor.findQuest')} />
      {found.map((quest) => (
        <button
          key={quest.id}
          type="button"
          className="hover:bg-active block w-full rounded-md px-2 py-1"
          onClick={() => {
            onChange([...value, quest.id])
            setText('')
          }}
        >
          <QuestName quest={quest} />
        </button>
      ))}
    </Field>
  )
}
