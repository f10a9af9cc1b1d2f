import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { useState } from 'react'
import { queryClient, useChange } from '@/api/cache'
import { answer, api } from '@/api/client'
import { canNotify } from '@/api/events'
import { useSettings } from '@/api/queries'
import type { Schemas } from '@/api/types'
import { Button } from '@/ui/Button'
import { Checkbox, Input, Segmented } from '@/ui/Fields'
import { Row, Section } from '@/ui/Page'
import { Loaded } from '@/ui/States'
import { actorName } from '../timeline/describe'

export function useSettingsChange() {
  return useChange((body: Schemas['SettingsChange']) => answer(api.PATCH('/v1/settings', { body })), {
    done: (settings) => queryClient.setQueryData(['settings'], settings),
    toast: true,
  })
}

export function General() {
  const { mutate: change } = useSettingsChange()
  const me = useQuery({ queryKey: ['me'], queryFn: () => answer(api.GET('/v1/me')) }).data
  return (
    <Loaded query={useSettings()}>
      {(settings) => (
        <>
          <Section title={t('general.appearance')}>
            <div className="card divide-y">
              <Row title={t('general.language')}>
                <Segmented
                  label={t('general.language')}
                  value={settings.language}
                  onChange={(language) => change({ language })}
                  options={[
                    { value: 'system', label: t('general.system') },
                    { value: 'en', label: 'English' },
                    { value: 'zh', label: '简体中文' },
                  ]}
                />
              </Row>
              <Row title={t('general.theme')}>
                <Segmented
                  label={t('general.theme')}
                  value={settings.theme}
                  onChange={(theme) => change({ theme })}
                  options={(['system', 'light', 'dark'] as const).map((value) => ({
                    value,
                    label: t(`general.${value}`),
                  }))}
                />
              </Row>
              {canNotify && <Notifications />}
            </div>
          </Section>
          <Section title={t('general.running')}>
            <div className="card divide-y">
              <Row title={t('general.parallel')} hint={t('general.parallelHint')}>
                <SavedOnLeave
                  label={t('general.parallel')}
                  type="number"
                  className="control w-20"
                  value={String(settings.max_parallel)}
                  onSave={(text) => change({ max_parallel: Number(text) })}
                />
              </Row>
              <Row title={t('general.terminal')} hint={t('general.terminalHint')}>
                <Checkbox
                  checked={settings.terminal_approval}
                  onChange={(terminal_approval) => change({ terminal_approval })}
                >
                  {t('general.terminalAllow')}
                </Checkbox>
              </Row>
              <Row title="PATH" hint={t('general.pathHint')}>
                <SavedOnLeave
                  label="PATH"
                  placeholder={t('general.pathFound')}
                  className="control w-72"
                  value={settings.path}
                  onSave={(path) => change({ path })}
                />
              </Row>
            </div>
          </Section>
          {me && (
            <p className="text-muted text-xs">{t('general.about', { version: me.version, actor: actorName(me) })}</p>
          )}
        </>
      )}
    </Loaded>
  )
}

interface SavedOnLeaveProps {
  label: string
  value: string
  onSave: (text: string) => void
  type?: string
  placeholder?: string
  className: string
}

export function SavedOnLeave({ label, value, onSave, ...rest }: SavedOnLeaveProps) {
  const [typed, setTyped] = useState<string>()
  return (
    <Input
      {...rest}
      aria-label={label}
      value={typed ?? value}
      onChange={setTyped}
      onKeyDown={(event) => event.key === 'Enter' && event.currentTarget.blur()}
      onBlur={() => {
        if (typed !== undefined && typed !== value) onSave(typed)
        setTyped(undefined)
      }}
    />
  )
}

function Notifications() {
  const [permission, setPermission] = useState(Notification.permission)
  return (
    <Row title={t('shell.notifications')} hint={t('general.notificationsHint')}>
      {permission === 'default' ? (
        <Button onClick={() => void Notification.requestPermission().then(setPermission)}>{t('general.turnOn')}</Button>
      ) : (
        <span className="text-muted">{t(`general.${permission}`)}</span>
      )}
    </Row>
  )
}
