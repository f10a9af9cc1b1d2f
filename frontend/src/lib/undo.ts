import { t } from 'i18next'
import { toast } from 'sonner'

/** For a click that drops what the person wrote. */
export function offerUndo(what: string, undo: () => void) {
  toast(what, { action: { label: t('common.undo'), onClick: undo }, duration: 10_000 })
}
