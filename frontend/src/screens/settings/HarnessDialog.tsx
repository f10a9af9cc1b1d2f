import { t } from 'i18next'
import { useChange } from '@/api/cache'
import { api, named } from '@/api/client'
import type { Harness, Schemas } from '@/api/types'
import { useFields } from '@/lib/hooks'
import { Dialog, type Closable } from '@/ui/Dialog'
import { Field, Input, Segmented, Select } from '@/ui/Fields'
import { ListEditor, withoutBlanks } from '@/ui/ListEditor'
import { Notice } from '@/ui/Notice'
import { parseVariables, variableLines } from '../variables'

type Wire = NonNullable<Schemas['HarnessChange']['wire']>

const WIRES: { value: Wire; label: string }[] = [
  { value: 'chat', label: 'OpenAI Chat Completions' },
  { value: 'responses', label: 'OpenAI Responses' },
  { value: 'anthropic', label: 'Anthropic Messages' },
  { value: 'gemini', label: 'Gemini' },
]

/** Changes a harness, or adds one when none is given. */
export function HarnessDialog({ harness, onClose }: Closable & { harness?: Harness }) {
  const [form, set] = useFields({
    ...{ name: '', base_url: '', model: '', inbox: '', outbox: '', command: [] as string[] },
    ...harness,
    driver: harness?.driver === 'jsonl' ? ('jsonl' as const) : ('acp' as const),
    wire: (harness?.wire ?? 'chat') as Wire,
    env: variableLines(harness?.env),
  })
  const { name, driver, base_url, model, inbox, outbox, wire } = form
  const agent = !harness?.preset && { wire, env: parseVariables(form.env) }
  const body =
    driver === 'jsonl' ? { inbox, outbox } : { base_url, model, command: withoutBlanks(form.command), ...agent }
  const save = useChange(
    () =>
      harness
        ? api.PATCH('/v1/harnesses/{name}', { ...named(name), body })
        : api.POST('/v1/harnesses', { body: { name, driver, ...body } }),
    { done: onClose },
  )

  const text = (field: 'name' | 'base_url' | 'model' | 'inbox' | 'outbox') => (
    <Field label={t(`harness.${field}`)} hint={t(`harness.hint.${field}`)}>
      <Input value={form[field]} onChange={(value) => set({ [field]: value })} />
    </Field>
  )

  return (
    <Dialog
      title={harness?.label ?? t('harness.add')}
      onClose={onClose}
      request={save}
      submit={{ label: t('common.save'), disabled: !name, run: () => save.mutate() }}
    >
      {!harness && (
        <>
          <Segmented
            label={t('harness.kind')}
            value={driver}
            onChange={(kind) => set({ driver: kind })}
            options={(['acp', 'jsonl'] as const).map((value) => ({ value, label: t(`harness.driver.${value}`) }))}
          />
          {text('name')}
        </>
      )}
      {driver === 'jsonl' ? (
        <>
          <Notice tone="warn" title={t('warning.outside_bridge', { harness: name || t('harness.driver.jsonl') })} />
          {text('outbox')}
          {text('inbox')}
        </>
      ) : (
        <>
          {text('base_url')}
          {text('model')}
          <ListEditor
            code
            label={t('harness.command')}
            hint={t(agent ? 'harness.hint.command' : 'harness.hint.ownInstall')}
            items={form.command}
            onChange={(command) => set({ command })}
          />
          {agent && (
            <>
              <Field label={t('harness.wire')}>
                <Select value={wire} onChange={(format) => set({ wire: format })} options={WIRES} />
              </Field>
              <ListEditor
                code
                label={t('field.env')}
                hint={t('harness.hint.env')}
                items={form.env}
                onChange={(env) => set({ env })}
              />
            </>
          )}
        </>
      )}
    </Dialog>
  )
}
