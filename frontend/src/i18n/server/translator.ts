/**
 * Chinese by the Go format string. In the Chinese, `{1}` is the first argument as it came, and `{1:kind}` the same put
 * into Chinese: a `cause` is itself one of KAIWU's sentences, and any other kind is left to a Namer.
 */
export type Catalogue = Record<string, string>

export type Namer = (kind: string, value: string) => string | undefined

const VERB = /%(?:\[\d\])?[\d.]*([a-z])/g
const SLOT = /\{(\d)(?::(\w+))?\}/g
// No search starts at an escaped quote, which keeps it linear. A slice prints as ["a" "b"].
const SHAPES: Catalogue = { d: String.raw`(-?\d{1,20})`, q: String.raw`(?<!\\)("(?:[^"\\]|\\.)*"|\[[^[\]]*\])` }
// How many parts of one text are looked up, however it nests.
const MAX_LOOKUPS = 24
// Twice what the server keeps of a message.
const MAX_LENGTH = 32 << 10

interface Format {
  chinese: string
  /** Its text before the first argument. */
  head: string
  /** Its text without the arguments. */
  fixed: string
  /** What lies between the arguments that can be any text. Each is found once, so nothing backtracks. */
  stretches: RegExp[]
  quoted: boolean[]
  /** It adds to another sentence, such as "%s Then retry." */
  wraps: boolean
}

function parse([english, chinese]: [string, string]): Format {
  const parts = english.split(VERB)
  const literals = parts.filter((_, index) => index % 2 === 0)
  const verbs = parts.filter((_, index) => index % 2 === 1)
  const sources = ['^']
  parts.forEach((part, index) => {
    const source = index % 2 ? SHAPES[part] : part.replace(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`)
    sources.push(source === undefined ? '' : sources.pop() + source)
  })
  const [head = ''] = literals
  const fixed = literals.join('')
  return {
    chinese,
    head,
    fixed,
    stretches: sources.map((source, index) => new RegExp(index < sources.length - 1 ? source : `${source}$`, 'g')),
    quoted: verbs.map((verb) => verb === 'q'),
    wraps: !head && chinese.includes('{1:cause}') && hasWords(fixed),
  }
}

const hasWords = (text: string) => /[a-z]/i.test(text)

function argumentsOf({ stretches, quoted, head, wraps }: Format, text: string): string[] | undefined {
  const found: string[] = []
  let from = 0
  for (const [index, stretch] of stretches.entries()) {
    stretch.lastIndex = from
    const match = stretch.exec(text)
    if (!match) return
    if (index > 0) found.push(text.slice(from, match.index))
    found.push(...match.slice(1))
    from = match.index + match[0].length
  }
  // A sentence that opens with a name must not match the end of someone else's message.
  if (!head && !wraps && !quoted[0] && /: |\n/.test(found[0] ?? '')) return
  return found.map((value, index) => (quoted[index] && value.startsWith('"') ? value.slice(1, -1) : value))
}

/** Returns a function that puts a sentence of the catalogue into Chinese, and leaves any other text as it is. */
export function translator(catalogue: Catalogue, name: Namer): (text: string) => string {
  const formats = Object.entries(catalogue)
    .map(parse)
    .sort((a, b) => +b.wraps - +a.wraps || b.head.length - a.head.length || b.fixed.length - a.fixed.length)

  let lookups = 0

  function sentence(text: string): string | undefined {
    if (++lookups > MAX_LOOKUPS) return
    for (const format of formats) {
      const values = text.startsWith(format.head) && argumentsOf(format, text)
      if (!values) continue
      // Mere punctuation, such as "%s: %s", proves nothing unless it holds a known cause.
      let known = hasWords(format.fixed)
      const chinese = format.chinese.replace(SLOT, (_, position: string, kind?: string) => {
        const value = values[Number(position) - 1] ?? ''
        if (kind !== 'cause') return (kind && name(kind, value)) ?? value
        const inner = cause(value)
        known ||= inner !== undefined
        return inner?.replace(/。$/, '') ?? value
      })
      if (known) return chinese
    }
  }

  // A cause may have lost its full stop to the sentence around it.
  const cause = (text: string) => sentence(text) ?? sentence(`${text}.`) ?? list(text)

  /** Several faults at once, as Go joins them. What follows the first unknown one may be anyone's text. */
  function list(text: string): string | undefined {
    const [, first = '', separator, rest = ''] = /^([^;\n]*)(; |\n)([^]*)$/.exec(text) ?? []
    const start = separator && sentence(first)
    return start && start + (separator === '\n' ? '\n' : '；') + (cause(rest) ?? rest)
  }

  return (text) => {
    lookups = 0
    return text.length > MAX_LENGTH ? text : (sentence(text) ?? list(text) ?? text)
  }
}
