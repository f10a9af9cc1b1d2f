/**
 * Chinese by the Go format string. In the Chinese, `{1}` is the first argument as it came, and `{1:kind}` says more:
 *
 * - `cause` is itself one of KAIWU's sentences, and `list` is several, with commas between them.
 * - `word`, `path` and `duration` must look like one, or the text is not this sentence. So "%s at %s" does not match just anything.
 * - Any other kind is left to a Namer.
 */
export type Catalogue = Record<string, string>

export type Namer = (kind: string, value: string) => string | undefined

const VERB = /%(?:\[\d\])?[\d.]*([a-z])/
const SLOT = /\{(\d)(?::(\w+))?\}/g
// No search starts at an escaped quote, which keeps it linear. A slice prints as ["a" "b"].
const SHAPES: Catalogue = { d: String.raw`(-?\d{1,20})`, q: String.raw`(?<!\\)("(?:[^"\\]|\\.)*"|\[[^[\]]*\])` }
const LOOKS: Record<string, RegExp> = { word: /^\S*$/, duration: /^\S+$/, path: /^\// }
// How many parts of one text are looked up, however it nests.
const MAX_LOOKUPS = 24
// Twice what the server keeps of a message.
const MAX_LENGTH = 32 << 10

function parse([english, chinese]: [string, string]) {
  const parts = english.split(VERB)
  const literals = parts.filter((_, index) => index % 2 === 0)
  const sources = ['^']
  parts.forEach((part, index) => {
    const source = index % 2 ? SHAPES[part] : part.replace(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`)
    sources.push(source === undefined ? '' : sources.pop() + source)
  })
  const [head = ''] = literals
  const fixed = literals.join('')
  const kinds = new Map([...chinese.matchAll(SLOT)].map(([, position, kind]) => [Number(position) - 1, kind]))
  // It follows any other sentence with a program's output, so it must be tried before them.
  const outermost = !head && fixed.includes('\n')
  return {
    chinese,
    head,
    fixed,
    kinds,
    outermost,
    verbs: parts.filter((_, index) => index % 2 === 1),
    // What lies between the arguments that can be any text. Each is found once, so nothing backtracks.
    stretches: sources.map((source, index) => new RegExp(index < sources.length - 1 ? source : `${source}$`, 'g')),
    // Mere punctuation, or words that only follow a cause, prove nothing unless the cause is known.
    needsCause: !outermost && (!/[a-z]/i.test(fixed) || (!head && kinds.get(0) === 'cause')),
  }
}

function argumentsOf({ stretches, verbs, kinds, head }: ReturnType<typeof parse>, text: string): string[] | undefined {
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
  if (found.some((value, index) => LOOKS[kinds.get(index) ?? '']?.test(value) === false)) return
  // A sentence that opens with a name must not match the end of someone else's message.
  if (!head && verbs[0] !== 'q' && kinds.get(0) !== 'cause' && /: |\n/.test(found[0] ?? '')) return
  return found.map((value, index) => (verbs[index] === 'q' && value.startsWith('"') ? value.slice(1, -1) : value))
}

const asClause = (sentence?: string) => sentence?.replace(/。$/, '')

/** Returns a function that puts a sentence of the catalogue into Chinese, and leaves any other text as it is. */
export function translator(catalogue: Catalogue, name: Namer): (text: string) => string {
  const formats = Object.entries(catalogue)
    .map(parse)
    .sort((a, b) => +b.outermost - +a.outermost || b.head.length - a.head.length || b.fixed.length - a.fixed.length)
  let lookups = 0

  function sentence(text: string): string | undefined {
    if (++lookups > MAX_LOOKUPS) return
    for (const format of formats) {
      const values = text.startsWith(format.head) && argumentsOf(format, text)
      if (!values) continue
      let proven = !format.needsCause
      const chinese = format.chinese.replace(SLOT, (_, position: string, kind?: string) => {
        const value = values[Number(position) - 1] ?? ''
        if (kind === 'list')
          return value
            .split(', ')
            .map((item) => cause(item) ?? item)
            .join('、')
        if (kind !== 'cause') return (kind && name(kind, value)) ?? value
        const inner = cause(value)
        proven ||= inner !== undefined
        return inner ?? value
      })
      if (proven) return chinese
    }
  }

  // A cause may have lost its full stop to the sentence around it.
  const cause = (text: string) => asClause(sentence(text) ?? sentence(`${text}.`) ?? several(text))

  /** Faults as Go joins them. What follows an unknown one may be anyone's text. */
  function several(text: string): string | undefined {
    const [, first = '', separator, rest = ''] = /^([^;\n]*)(; |\n)([^]*)$/.exec(text) ?? []
    const start = separator && asClause(sentence(first))
    return start && start + (separator === '\n' ? '\n' : '；') + (cause(rest) ?? rest)
  }

  return (text) => {
    lookups = 0
    return text.length > MAX_LENGTH ? text : (sentence(text) ?? several(text) ?? text)
  }
}
