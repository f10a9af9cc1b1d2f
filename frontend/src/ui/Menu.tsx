import * as Radix from '@radix-ui/react-dropdown-menu'
import { t } from 'i18next'
import { Ellipsis, type LucideIcon } from 'lucide-react'
import { useCommand, type Command } from '@/lib/commands'
import { Button, Keys } from './Button'

export interface MenuItem extends Command {
  icon: LucideIcon
}

/** Less common actions. Each is in the palette too. */
export function Menu({ items }: { items: (MenuItem | false | undefined)[] }) {
  const offered = items.filter((item) => !!item)
  return (
    <Radix.Root modal={false}>
      {offered.map((item) => (
        <Registered key={item.label} command={item} />
      ))}
      <Radix.Trigger asChild>
        <Button look="quiet" icon={Ellipsis} label={t('common.more')} />
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Content align="end" sideOffset={4} className="floating min-w-52 p-1">
          {offered.map(({ label, icon: Icon, keys, run }) => (
            <Radix.Item key={label} className="option" onSelect={run}>
              <Icon className="text-muted" />
              <span className="flex-1">{label}</span>
              {keys && <Keys keys={keys} />}
            </Radix.Item>
          ))}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  )
}

function Registered({ command }: { command: Command }) {
  useCommand(command)
  return null
}
