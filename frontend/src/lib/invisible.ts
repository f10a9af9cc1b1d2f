const HIDDEN = String.raw`(?![\t\n ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]`
// Emoji are built with joiners and selectors, and Chinese prose has its own space.
const ORDINARY_IN_PROSE = String.raw`(?<=\p{Emoji})\uFE0F|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D(?=\p{Extended_Pictographic})|\u3000|\r\n`

const inCode = new RegExp(`(${HIDDEN})`, 'u')
const inProse = new RegExp(`((?!${ORDINARY_IN_PROSE})${HIDDEN})`, 'u')

/** Cuts text at every character that a reader could not see. Odd elements name those: `U+202E`. */
export function splitHidden(text: string, kind: 'code' | 'prose'): string[] {
  return text
    .split(kind === 'code' ? inCode : inProse)
    .map((part, index) => (index % 2 ? `U+${part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}` : part))
}

/** The same for places that take no markup, such as a notification. */
export function reveal(text: string): string {
  return splitHidden(text, 'prose')
    .map((part, index) => (index % 2 ? `⟨${part}⟩` : part))
    .join('')
}
