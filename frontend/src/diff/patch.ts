import { parsePatch } from 'diff'

export interface Line {
  kind: 'context' | 'added' | 'removed'
  text: string
  /** Its numbers in the old and the new file. */
  old?: number
  new?: number
  /** The part that differs from the line that it replaces, or is replaced by. */
  changed?: [from: number, to: number]
  crlf?: boolean
  noNewline?: boolean
  /** It is in no hunk: the person asked to see it. */
  extra?: boolean
}

export interface Hunk {
  header: string
  lines: Line[]
  /** Where it starts in the new file. */
  start: number
  /** The numbers of the line after it. */
  next: { old: number; new: number }
}

// Past this a grammar's regular expressions would hold up the page.
export const MAX_HIGHLIGHTED = 100_000

export function lineContent(raw: string) {
  const crlf = raw.endsWith('\r')
  return { text: crlf ? raw.slice(0, -1) : raw, crlf }
}

export type Pair = [left: Line | undefined, right: Line | undefined]

export function parseHunks(patch: string): Hunk[] {
  // A file that became a link is two patches for one path.
  return parsePatch(patch)
    .flatMap((file) => file.hunks)
    .map((hunk) => {
      let { oldStart: oldNumber, newStart: newNumber } = hunk
      const lines: Line[] = []
      for (const raw of hunk.lines) {
        const previous = lines.at(-1)
        const content = lineContent(raw.slice(1))
        if (raw[0] === '+') lines.push({ kind: 'added', new: newNumber++, ...content })
        else if (raw[0] === '-') lines.push({ kind: 'removed', old: oldNumber++, ...content })
        else if (raw[0] === '\\' && previous) previous.noNewline = true
        else lines.push({ kind: 'context', old: oldNumber++, new: newNumber++, ...content })
      }
      for (const [left, right] of sideBySide(lines)) if (left && right && left !== right) markChange(left, right)
      const range = (start: number, count: number) => `${count ? start : start - 1},${count}`
      return {
        header: `@@ −${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
        lines,
        start: hunk.newStart,
        next: { old: oldNumber, new: newNumber },
      }
    })
}

/** Puts each run of added lines beside the removed ones before it. */
export function sideBySide(lines: Line[]): Pair[] {
  const pairs: Pair[] = []
  let unmatched = 0
  for (const line of lines) {
    if (line.kind === 'removed') {
      pairs.push([line, undefined])
    } else if (line.kind === 'added') {
      pairs[unmatched] = [pairs[unmatched]?.[0], line]
      unmatched++
    } else {
      unmatched = pairs.push([line, line])
    }
  }
  return pairs
}

function markChange(removed: Line, added: Line) {
  const words = (line: Line) => line.text.match(/\w+|[^]/gu) ?? []
  const sharedLength = (a: string[], b: string[]) => {
    const differsAt = a.findIndex((word, index) => word !== b[index])
    return (differsAt < 0 ? a : a.slice(0, differsAt)).join('').length
  }
  const [before, after] = [words(removed), words(added)]
  const start = sharedLength(before, after)
  const shorter = Math.min(removed.text.length, added.text.length)
  const end = Math.min(sharedLength(before.toReversed(), after.toReversed()), shorter - start)
  // Marking nearly all of a line says nothing.
  if (start + end < shorter / 3) return
  for (const line of [removed, added]) line.changed = [start, line.text.length - end]
}
