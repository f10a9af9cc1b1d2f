import { formatDuration } from '@/lib/format'
import { translated } from '..'
import attempts from './attempts.json'
import mixed from './mixed.json'
import refusals from './refusals.json'
import repositories from './repositories.json'
import { translator } from './translator'

/** A Go duration, or a code that the workbench has a word for, such as a status or a field. */
function name(kind: string, value: string) {
  if (kind !== 'duration') return translated(`${kind}.${value}`)
  const [whole, hours = 0, minutes = 0, seconds = 0] = /^(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?$/.exec(value) ?? []
  return whole && formatDuration(((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000)
}

export const own = translator({ ...refusals, ...attempts, ...repositories }, name)
export const amongOthers = translator(mixed, name)
