import type { RootContent } from 'hast'
import { common, createLowlight } from 'lowlight'
import { MAX_HIGHLIGHTED, type Line } from './patch'

export interface Token {
  text: string
  className?: string
}

const lowlight = createLowlight(common)
lowlight.registerAlias({ xml: ['vue', 'svelte'], json: ['jsonl'] })

/** The coloured pieces of each line. A line that is missing stays plain. */
export function highlight(path: string, hunks: { lines: Line[] }[]): Map<Line, Token[]> {
  const tokens = new Map<Line, Token[]>()
  const language = path.split(/[./]/).at(-1) ?? ''
  if (!lowlight.registered(language)) return tokens
  let budget = MAX_HIGHLIGHTED
  for (const hunk of hunks) {
    const hasOldSide = hunk.lines.some((line) => line.kind === 'removed')
    for (const otherSide of hasOldSide ? ['added', 'removed'] : ['removed']) {
      const lines = hunk.lines.filter((line) => line.kind !== otherSide)
      const text = lines.map((line) => line.text).join('\n')
      budget -= text.length
      if (budget < 0) return tokens
      const coloured = byLine(lowlight.highlight(language, text).children)
      lines.forEach((line, index) => tokens.set(line, coloured[index] ?? []))
    }
  }
  return tokens
}

function byLine(nodes: RootContent[], className?: string, lines: Token[][] = [[]]): Token[][] {
  for (const node of nodes) {
    if (node.type === 'element') byLine(node.children, (node.properties.className as string[])[0], lines)
    if (node.type !== 'text') continue
    node.value.split('\n').forEach((text, index) => {
      if (index > 0) lines.push([])
      if (text) lines.at(-1)?.push({ text, className })
    })
  }
  return lines
}
