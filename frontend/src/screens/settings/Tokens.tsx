import { useQuery } from '@tanstack/react-query'
import { t } from 'i18next'
import { KeyRound, Plus } from 'lucide-react'
import { useState } from 'react'
import { useChange } from '@/api/cache'
import { answer, api, named } from '@/api/client'
import type { Schemas } from '@/api/types'
import { formatMoment } from '@/lib/format'
import { useFields } from '@/lib/hooks'
import { Button } from '@/ui/Button'
import { ConfirmButton, Dialog, type Closable } from '@/ui/Dialog'
import { Checkbox, Field, Input } from '@/ui/Fields'
import { Badge } from '@/ui/Notice'
import { Row, Section } from '@/ui/Page'
import { Empty, Loaded } from '@/ui/States'

export function Tokens() {
  const tokens = useQuery({ queryKey: ['tokens'], queryFn: () => answer(api.GET('/v1/tokens')) })
  const [creating, setCreating] = useState(false)
  const create = (
    <Button icon={Plus} onClick={() => setCreating(true)}>
      {t('tokens.create')}
    </Button>
  )
  return (
    <Section title={t('tokens.title')} hint={t('tokens.hint')} actions={create}>
      <Loaded query={tokens}>
        {({ items }) => (
          <div className="card divide-y">
            {items.length === 0 && <Empty icon={KeyRound} title={t('tokens.empty')} />}
            {items.map(({ name, scope, owner, browser, created_at }) => (
              <Row
                key={name}
                hint={`${owner} · ${formatMoment(created_at)}`}
                title={
                  <>
                    {name}
                    <Badge tone={scope === 'operate' ? 'warn' : 'plain'}>{t(`scope.${scope}`)}</Badge>
                    {browser && <Badge>{t('channel.browser')}</Badge>}
                  </>
                }
              >
                <ConfirmButton
                  label={t('tokens.revoke')}
                  title={`${t('tokens.revoke')} ${name}`}
                  hint={t('tokens.revokeHint')}
                  run={() => api.DELETE('/v1/tokens/{name}', named(name))}
                />
              </Row>
            ))}
          </div>
        )}
      </Loaded>
      {creating && <NewToken onClose={() => setCreating(false)} />}
    </Section>
  )
}

function NewToken({ onClose }: Closable) {
  const [body, set] = useFields<Schemas['TokenRequest']>({ name: '', scope: 'read' })
  const create = useChange(() => answer(api.POST('/v1/tokens', { body })))
  if (create.data) {
    return (
      <Dialog title={t('tokens.create')} onClose={onClose} submit={{ label: t('common.done'), run: onClose }}>
        <Field label={t('tokens.secret')} hint={t('tokens.once')}>
          <Input
            key="secret"
            readOnly
            autoFocus
            className="control font-mono text-xs"
            value={create.data.token}
            onChange={() => {}}
            onFocus={({ target }) => target.select()}
          />
        </Field>
      </Dialog>
    )
  }
  return (
    <Dialog
      title={t('tokens.create')}
      onClose={onClose}
      request={create}
      submit={{ label: t('tokens.create'), disabled: !body.name, run: () => create.mutate() }}
    >
      <Field label={t('common.name')} hint={t('harness.hint.name')}>
        <Input value={body.name} placeholder="neovim" onChange={(name) => set({ name })} />
      </Field>
      {(['read', 'propose', 'operate'] as const).map((scope) => (
        <Checkbox
          key={scope}
          radio="scope"
          checked={body.scope === scope}
          onChange={() => set({ scope })}
          hint={t(`scope.${scope}Hint`)}
        >
          {t(`scope.${scope}`)}
        </Checkbox>
      ))}
    </Dialog>
  )
}
