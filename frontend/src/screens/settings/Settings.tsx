import { t } from 'i18next'
import { href } from '@/lib/route'
import { Column, Page, Tabs } from '@/ui/Page'
import { General } from './General'
import { Harnesses } from './Harnesses'
import { Doctor, Record } from './Record'
import { Tokens } from './Tokens'
import { Usage } from './Usage'

const views = { general: General, harnesses: Harnesses, tokens: Tokens, usage: Usage, record: Record, doctor: Doctor }
const names = Object.keys(views) as (keyof typeof views)[]

export function Settings({ view }: { view?: string }) {
  const current = names.find((name) => name === view) ?? 'general'
  const View = views[current]
  return (
    <Page title={t('settings.title')}>
      <Tabs
        label={t('settings.title')}
        tabs={names.map((name) => ({
          label: t(`${name}.title`),
          to: href(`/settings/${name}`),
          current: name === current,
        }))}
      />
      <Column key={current}>
        <View />
      </Column>
    </Page>
  )
}
