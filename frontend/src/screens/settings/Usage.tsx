import { t } from 'i18next'
import { Plus, X } from 'lucide-react'
import { useState } from 'react'
import { useDisk, useSettings, useUsage } from '@/api/queries'
import type { Schemas } from '@/api/types'
import { formatBytes, formatCompact } from '@/lib/format'
import { Button } from '@/ui/Button'
import { Input, NumberInput } from '@/ui/Fields'
import { Row, Section } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { Tokens } from '../quest/Spent'
import { SavedOnLeave, useSettingsChange } from './General'

export function Usage() {
  const disk = useDisk()
  return (
    <>
      <Section title={t('usage.spent')}>
        <Loaded query={useUsage()}>
          {(usage) => (
            <div className="card divide-y">
              <Row
                title={t('list.any.project')}
                hint={
                  usage.unpriced_tokens
                    ? t('usage.unpriced', { amount: formatCompact(usage.unpriced_tokens) })
                    : undefined
                }
              >
                <Tokens {...usage} />
              </Row>
              {usage.projects.map((spent) => (
                <Row key={spent.project} title={<span className="font-normal">{spent.project}</span>}>
                  <Tokens {...spent} />
                </Row>
              ))}
            </div>
          )}
        </Loaded>
      </Section>
      <Loaded query={useSettings()}>{(settings) => <Prices settings={settings} />}</Loaded>
      <Section title={t('usage.disk')} hint={disk.data?.folder}>
        <Loaded query={disk}>
          {(use) => (
            <dl className="grid grid-cols-2 gap-3 sm:grid-cols-4">
              {(['database', 'evidence', 'workspaces', 'caches'] as const).map((part) => (
                <div key={part} className="card px-3.5 py-3">
                  <dt className="text-muted text-xs">{t(`usage.${part}`)}</dt>
                  <dd className="text-lg font-semibold tabular-nums">
                    {formatBytes(part === 'caches' ? Object.values(use.caches).reduce((a, b) => a + b, 0) : use[part])}
                  </dd>
                </div>
              ))}
            </dl>
          )}
        </Loaded>
      </Section>
    </>
  )
}

const RATES = ['input', 'cached_input', 'output'] as const

function Prices({ settings }: { settings: Schemas['Settings'] }) {
  const change = useSettingsChange()
  const [edited, setEdited] = useState<Partial<Schemas['Price']>[]>()
  const prices: Partial<Schemas['Price']>[] = edited ?? settings.prices
  const save = () =>
    change.mutate(
      {
        prices: prices
          .map(({ model = '', input = 0, cached_input = 0, output = 0 }) => ({
            model: model.trim(),
            input,
            cached_input,
            output,
          }))
          .filter(({ model }) => model),
      },
      { onSuccess: () => setEdited(undefined) },
    )
  const currency = (
    <SavedOnLeave
      label={t('usage.currency')}
      className="control w-16 text-center"
      value={settings.currency}
      onSave={(code) => change.mutate({ currency: code.trim().toUpperCase() })}
    />
  )

  return (
    <Section title={t('usage.prices')} hint={t('usage.pricesHint')} actions={currency}>
      <div className="card space-y-2 p-3">
        {prices.length > 0 && (
          <div className="grid grid-cols-[2fr_1fr_1fr_1fr_auto] items-center gap-1.5">
            {[t('field.model'), ...RATES.map((rate) => t(`usage.${rate}`)), ''].map((heading) => (
              <span key={heading} className="text-muted text-xs">
                {heading}
              </span>
            ))}
            {prices.map((price, index) => (
              <div key={index} className="contents">
                <Input
                  aria-label={t('field.model')}
                  value={price.model ?? ''}
                  onChange={(model) => setEdited(prices.with(index, { ...price, model }))}
                />
                {RATES.map((rate) => (
                  <NumberInput
                    key={rate}
                    step="any"
                    aria-label={t(`usage.${rate}`)}
                    value={price[rate]}
                    onChange={(value) => setEdited(prices.with(index, { ...price, [rate]: value }))}
                  />
                ))}
                <Button
                  look="quiet"
                  icon={X}
                  label={t('common.remove')}
                  onClick={() => setEdited(prices.toSpliced(index, 1))}
                />
              </div>
            ))}
          </div>
        )}
        <div className="flex justify-between">
          <Button look="quiet" icon={Plus} onClick={() => setEdited([...prices, {}])}>
            {t('usage.addPrice')}
          </Button>
          <Button look="primary" disabled={!edited} busy={change.isPending} onClick={save}>
            {t('common.save')}
          </Button>
        </div>
      </div>
    </Section>
  )
}
