import { Command, defaultFilter } from 'cmdk'
import { t } from 'i18next'
import { Search } from 'lucide-react'
import { useState } from 'react'
import { useQuestSearch } from '@/screens/search'
import { commands } from '@/lib/commands'
import { href, navigate } from '@/lib/route'
import { useStore } from '@/lib/store'
import { Keys } from '@/ui/Button'
import { Dialog, Modal, type Closable } from '@/ui/Dialog'
import { QuestName } from '@/ui/Status'

const heading =
  '**:[[cmdk-group-heading]]:text-muted **:[[cmdk-group-heading]]:px-2.5 **:[[cmdk-group-heading]]:py-1.5 **:[[cmdk-group-heading]]:text-xs'

export function Palette({ onClose }: Closable) {
  const [text, setText] = useState('')
  const [chosen, setChosen] = useState('')
  const offered = useStore(commands).filter(({ label }) => !text || defaultFilter(label, text) > 0.1)
  const groups = (['here', 'general'] as const).map((name) => ({
    name,
    items: offered.filter(({ group }) => group === name),
  }))
  const quests = useQuestSearch(text)
  // Quests arrive after the keystroke, when cmdk has already picked from what there was.
  const values = [
    ...groups.flatMap(({ items }) => items.map(({ label }) => label)),
    ...quests.map(({ id }) => `#${id}`),
  ]
  const select = (run: () => void) => () => {
    onClose()
    run()
  }

  return (
    <Modal title={t('shell.palette')} onClose={onClose}>
      <Command
        label={t('shell.palette')}
        shouldFilter={false}
        vimBindings={false}
        loop
        value={values.includes(chosen) ? chosen : (values[0] ?? '')}
        onValueChange={setChosen}
        className={heading}
      >
        <div className="flex items-center gap-2.5 border-b px-4">
          <Search className="text-muted" />
          <Command.Input
            value={text}
            onValueChange={setText}
            placeholder={t('shell.paletteHint')}
            className="h-12 flex-1 text-base outline-none"
          />
        </div>
        <Command.List label={t('shell.palette')} tabIndex={0} className="max-h-[min(24rem,60vh)] overflow-y-auto p-1.5">
          {groups.map(
            ({ name, items }) =>
              items.length > 0 && (
                <Command.Group key={name} heading={t(`shell.group.${name}`)}>
                  {items.map(({ label, keys, run }) => (
                    <Command.Item key={label} value={label} className="option justify-between" onSelect={select(run)}>
                      {label}
                      {keys && <Keys keys={keys} />}
                    </Command.Item>
                  ))}
                </Command.Group>
              ),
          )}
          {quests.length > 0 && (
            <Command.Group heading={t('list.title')}>
              {quests.map((quest) => (
                <Command.Item
                  key={quest.id}
                  value={`#${quest.id}`}
                  className="option"
                  onSelect={select(() => navigate(href(`/quests/${quest.id}`)))}
                >
                  <QuestName quest={quest} />
                </Command.Item>
              ))}
            </Command.Group>
          )}
        </Command.List>
        {values.length === 0 && <p className="text-muted pt-4 pb-7 text-center">{t('list.noMatch')}</p>}
      </Command>
    </Modal>
  )
}

export function KeysDialog({ onClose }: Closable) {
  const bound = useStore(commands).filter(
    (command, index, all) => command.keys && all.findLastIndex(({ keys }) => keys === command.keys) === index,
  )
  return (
    <Dialog wide title={t('shell.keys')} onClose={onClose}>
      <div tabIndex={0} className="gap-10 outline-none sm:columns-2">
        {(['here', 'motion', 'general'] as const).map((name) => (
          <section key={name} className="break-inside-avoid pb-4 not-has-[li]:hidden">
            <h3 className="text-muted mb-1 text-xs font-medium">{t(`shell.group.${name}`)}</h3>
            <ul>
              {bound
                .filter(({ group }) => group === name)
                .map(({ label, keys = '' }) => (
                  <li key={keys} className="flex items-center justify-between gap-4 py-1">
                    {label}
                    <Keys keys={keys} spoken />
                  </li>
                ))}
            </ul>
          </section>
        ))}
      </div>
    </Dialog>
  )
}
