import * as Radix from '@radix-ui/react-dialog'
import clsx from 'clsx'
import { t } from 'i18next'
import { X } from 'lucide-react'
import { useState, type ReactNode } from 'react'
import { useChange } from '@/api/cache'
import { InDialog, SUBMIT } from '@/lib/commands'
import { Action, Button } from './Button'
import { ErrorNotice } from './States'

export interface Closable {
  onClose: () => void
}

interface ModalProps extends Closable {
  title: string
  wide?: boolean
  /** A stray click beside it must not close it. */
  holdsInput?: boolean
  children: ReactNode
}

/** The bare floating surface. It is open while it is rendered. */
export function Modal({ title, onClose, wide, holdsInput, children }: ModalProps) {
  const [opener] = useState(document.activeElement)
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="bg-scrim fixed inset-0 z-40" />
        <Radix.Content
          aria-describedby={undefined}
          onInteractOutside={(event) => holdsInput && event.preventDefault()}
          onCloseAutoFocus={(event) => {
            event.preventDefault()
            if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus()
          }}
          className={clsx(
            'floating fixed inset-x-3 top-[9vh] mx-auto flex max-h-[84vh] flex-col overflow-hidden',
            wide ? 'max-w-3xl' : 'max-w-lg',
          )}
        >
          <Radix.Title className="sr-only">{title}</Radix.Title>
          <InDialog value>{children}</InDialog>
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  )
}

interface DialogProps extends ModalProps {
  submit?: { label: string; run: () => void; disabled?: boolean; danger?: boolean }
  /** The request that `submit` makes. */
  request?: { isPending: boolean; error: Error | null }
  /** More buttons, before the one that submits. */
  actions?: ReactNode
}

export function Dialog({ submit, request, actions, children, ...modal }: DialogProps) {
  return (
    <Modal holdsInput={!!submit} {...modal}>
      <p aria-hidden className="px-5 pt-4 pr-12 text-lg font-semibold">
        {modal.title}
      </p>
      <form
        className="space-y-4 overflow-y-auto px-5 pt-3 pb-5"
        onSubmit={(event) => {
          event.preventDefault()
          if (!submit?.disabled && !request?.isPending) submit?.run()
        }}
      >
        {children}
      </form>
      {request?.error && <ErrorNotice error={request.error} className="mx-5 mb-4 max-h-60 shrink-0 overflow-auto" />}
      {(submit || actions) && (
        <div className="bg-sunken flex flex-wrap justify-end gap-2 border-t px-5 py-3">
          {actions}
          {submit && (
            <Action
              look={submit.danger ? 'danger' : 'primary'}
              keys={SUBMIT}
              run={submit.run}
              disabled={submit.disabled}
              busy={request?.isPending}
            >
              {submit.label}
            </Action>
          )}
        </div>
      )}
      <Button
        look="quiet"
        icon={X}
        label={t('common.close')}
        onClick={modal.onClose}
        className="absolute top-3.5 right-3"
      />
    </Modal>
  )
}

/** A button for something that cannot be undone. It asks first. */
export function ConfirmButton({
  label,
  title,
  hint,
  run,
}: {
  label: string
  title: string
  hint: string
  run: () => Promise<unknown>
}) {
  const [asking, setAsking] = useState(false)
  const request = useChange(run, { done: () => setAsking(false) })
  return (
    <>
      <Button look="danger" onClick={() => setAsking(true)}>
        {label}
      </Button>
      {asking && (
        <Dialog
          title={title}
          onClose={() => setAsking(false)}
          request={request}
          submit={{ label, danger: true, run: () => request.mutate() }}
        >
          <p>{hint}</p>
        </Dialog>
      )}
    </>
  )
}
