import i18next from 'i18next'

const formatters = new Map<string, unknown>()

/** Making an Intl formatter costs far more than using one, and long lists use thousands. */
function formatter<Options, Made>(
  Maker: new (locale: string, options: Options) => Made,
  options: NoInfer<Options>,
): Made {
  const key = i18next.language + Maker.name + JSON.stringify(options)
  if (!formatters.has(key)) formatters.set(key, new Maker(i18next.language, options))
  return formatters.get(key) as Made
}

const number = (value: number, options: Intl.NumberFormatOptions = {}) =>
  formatter(Intl.NumberFormat, options).format(value)
const unit = (value: number, name: string, unitDisplay: 'narrow' | 'long') =>
  number(value, { style: 'unit', unit: name, unitDisplay, maximumFractionDigits: 1 })

export const formatNumber = (value: number) => number(value)
export const formatCompact = (value: number) => number(value, { notation: 'compact', maximumFractionDigits: 1 })
export const formatList = (items: string[]) => formatter(Intl.ListFormat, { style: 'narrow' }).format(items)

export function formatCost(value: number, currency = 'USD'): string {
  const digits = value > 0 && value < 0.1 ? { maximumSignificantDigits: 2 } : {}
  return number(value, { style: 'currency', currency, currencyDisplay: 'narrowSymbol', ...digits })
}

export function formatBytes(bytes: number): string {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3))
  return `${number(bytes / 1000 ** step, { maximumFractionDigits: 1 })} ${['B', 'kB', 'MB', 'GB'][step]}`
}

export function formatDuration(milliseconds: number, width: 'narrow' | 'long' = 'narrow'): string {
  if (milliseconds < 10_000) return unit(Math.max(0, milliseconds) / 1000, 'second', width)
  const seconds = Math.round(milliseconds / 1000)
  const parts = { hour: Math.floor(seconds / 3600), minute: Math.floor(seconds / 60) % 60, second: seconds % 60 }
  return Object.entries(parts)
    .filter(([, value]) => value > 0)
    .map(([name, value]) => unit(value, name, width))
    .join(' ')
}

export const formatMoment = (at: string) =>
  formatter(Intl.DateTimeFormat, { dateStyle: 'medium', timeStyle: 'medium' }).format(new Date(at))

export function formatAgo(at: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(at)) / 60_000)
  const relative = formatter(Intl.RelativeTimeFormat, { numeric: 'auto', style: 'narrow' })
  if (minutes < 1) return i18next.t('common.justNow')
  if (minutes < 60) return relative.format(-minutes, 'minute')
  if (minutes < 24 * 60) return relative.format(-Math.floor(minutes / 60), 'hour')
  if (minutes < 7 * 24 * 60) return relative.format(-Math.floor(minutes / 24 / 60), 'day')
  return formatter(Intl.DateTimeFormat, { dateStyle: 'medium' }).format(new Date(at))
}
