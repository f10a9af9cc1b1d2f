import { lineContent, type Hunk, type Line } from './patch'

/** Lines by their numbers in the new file, both ends included. */
export type Range = [from: number, to: number]

/** Unchanged lines that are not shown. The last gap ends at Infinity until the file is loaded. */
export interface Gap {
  range: Range
  /** Whether any code is shown above it, and below it. */
  above: boolean
  below: boolean
}

/** Its key stays the same when other lines are shown, so nothing is drawn anew. */
export type Section = { key: string } & ({ gap: Gap } | { header?: string; lines: Line[] })

/** How many unchanged lines git puts at each end of a hunk. */
export const MARGIN = 3

/** What the hunks leave out: a range, which may be empty, before each of them and one after the last. */
export function rangesBetween(hunks: Hunk[], length?: number): Range[] {
  const tail = hunks.at(-1)?.lines.slice(-MARGIN) ?? []
  const mayGoOn = tail.length === MARGIN && tail.every((line) => line.kind === 'context' && !line.noNewline)
  const ends = [...hunks.map((hunk) => hunk.start - 1), mayGoOn ? (length ?? Infinity) : 0]
  return ends.map((to, index) => [hunks[index - 1]?.next.new ?? 1, to])
}

/** Every line of the new file. Those that a hunk has are the hunk's own. */
export function wholeFile(hunks: Hunk[], text: string): Line[] {
  const inHunks = new Map(hunks.flatMap((hunk) => hunk.lines).map((line) => [line.new, line]))
  const shifts = new Map(hunks.map(({ next }) => [next.new, next.old - next.new]))
  let shift = 0
  return text
    .replace(/\n$/, '')
    .split('\n')
    .map((raw, index) => {
      const number = index + 1
      shift = shifts.get(number) ?? shift
      return (
        inHunks.get(number) ?? { kind: 'context', old: number + shift, new: number, extra: true, ...lineContent(raw) }
      )
    })
}

/** The hunks in order with what lies between them: the ranges that were opened, and gaps for the rest. */
export function sectionsOf(hunks: Hunk[], file: Line[] | undefined, opened: Range[]): Section[] {
  const openedBy = new Map<number, Range>()
  for (const range of opened.toReversed()) for (let line = range[0]; line <= range[1]; line++) openedBy.set(line, range)

  return rangesBetween(hunks, file?.length).flatMap(([first, last], index) => {
    const hunk = hunks[index]
    const sections: Section[] = []
    for (let from = first, gaps = 0; from <= last;) {
      let to = file ? from : last
      while (to < last && openedBy.get(to + 1) === openedBy.get(from)) to++
      const gap: Gap = { range: [from, to], above: from > 1, below: to < last || !!hunk }
      sections.push(
        file && openedBy.has(from)
          ? { key: `lines ${from}`, lines: file.slice(from - 1, to) }
          : { key: `gap ${index} ${gaps++}`, gap },
      )
      if (to === last) break
      from = to + 1
    }
    if (hunk) sections.push({ key: `hunk ${index}`, header: first > last ? hunk.header : undefined, lines: hunk.lines })
    return sections
  })
}
