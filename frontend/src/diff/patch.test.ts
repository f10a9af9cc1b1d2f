import { expect, test } from 'vitest'
import { highlight } from './highlight'
import { parseHunks, sideBySide } from './patch'
import { treeRows } from './tree'
import { sectionsOf, wholeFile, type Range } from './unchanged'

const hunksOf = (body: string) => parseHunks(`diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n${body}`)
const linesOf = (body: string) => hunksOf(body).flatMap((hunk) => hunk.lines)

test('lines carry their numbers on both sides', () => {
  const lines = linesOf('@@ -4,3 +7,3 @@\n a\n-b\n+c\n d\n')
  expect(lines.map((line) => [line.old, line.new])).toEqual([
    [4, 7],
    [5, undefined],
    [undefined, 8],
    [6, 9],
  ])
})

test('a new file starts at line 1', () => {
  expect(linesOf('@@ -0,0 +1 @@\n+a\n')).toMatchObject([{ new: 1, text: 'a' }])
})

test('content that looks like a header is content', () => {
  expect(linesOf('@@ -1 +1 @@\n--- a/x\n+++ b/x\n').map((line) => line.text)).toEqual(['-- a/x', '++ b/x'])
})

test('a change of line ending alone can be seen', () => {
  expect(linesOf('@@ -1 +1 @@\n-a\r\n+a\n\\ No newline at end of file\n')).toMatchObject([
    { text: 'a', crlf: true },
    { text: 'a', crlf: false, noNewline: true },
  ])
})

test('the split view pairs replacements and leaves the rest alone', () => {
  const pairs = sideBySide(linesOf('@@ -1,4 +1,4 @@\n-a\n-b\n+c\n d\n-e\n+f\n+g\n'))
  expect(pairs.map((pair) => pair.map((line) => line?.text ?? '.').join(''))).toEqual(['ac', 'b.', 'dd', 'ef', '.g'])
})

test('the changed words of a line are marked', () => {
  const lines = linesOf('@@ -1 +1 @@\n-return total + tax\n+return subtotal + tax\n')
  expect(lines.map((line) => line.text.slice(...(line.changed ?? [])))).toEqual(['total', 'subtotal'])
})

test('highlighting keeps every character, across lines too', () => {
  const hunks = hunksOf('@@ -1,2 +1,3 @@\n /* <b>\n+ & */ let a = "开物"\n x\n')
  const tokens = highlight('a.js', hunks)
  const lines = hunks.flatMap((hunk) => hunk.lines)
  expect(
    lines.map((line) =>
      tokens
        .get(line)
        ?.map((token) => token.text)
        .join(''),
    ),
  ).toEqual(lines.map((line) => line.text))
  expect(lines.map((line) => tokens.get(line)?.[0]?.className)).toEqual(['hljs-comment', 'hljs-comment', undefined])
})

test('unchanged lines fill the gaps between hunks, with their numbers on both sides', () => {
  const hunks = hunksOf('@@ -3,2 +3,1 @@\n-x\n c\n@@ -9,3 +8,5 @@\n+h\n+i\n j\n k\n l\n')
  const file = wholeFile(hunks, `${'abcdefghijklmn'.split('').join('\r\n')}\n`)
  const drawn = (lines: typeof file | undefined, ...opened: Range[]) =>
    sectionsOf(hunks, lines, opened).map((section) =>
      'gap' in section
        ? section.gap.range.join('-')
        : section.lines.map((line) => `${line.old ?? ''}${line.text}${line.new ?? ''}`).join(' '),
    )
  const [first, second] = ['3x 4c3', 'h8 i9 9j10 10k11 11l12']
  expect(drawn(undefined, [1, 2])).toEqual(['1-2', first, '4-7', second, '13-Infinity'])
  expect(drawn(file, [-1, 1], [5, 5], [13, 32])).toEqual([
    '1a1',
    '2-2',
    first,
    '4-4',
    '6e5',
    '6-7',
    second,
    '12m13 13n14',
  ])
})

test.each([
  ['was added', '@@ -0,0 +1,3 @@\n+a\n+b\n+c\n'],
  ['was deleted', '@@ -1,3 +0,0 @@\n-a\n-b\n-c\n'],
  ['ends soon after its change', '@@ -1,3 +1,3 @@\n-a\n+A\n b\n c\n'],
  ['ends with no newline', '@@ -1,3 +1,4 @@\n+A\n a\n b\n c\n\\ No newline at end of file\n'],
])('a file that %s has no gap', (_, body) => {
  expect(sectionsOf(hunksOf(body), undefined, []).map(({ key }) => key)).toEqual(['hunk 0'])
})

test('the tree joins lone folders and hides what is folded', () => {
  const paths = ['README.md', 'src/app/a.ts', 'src/app/ui/b.ts']
  const drawn = (folded: string[]) => treeRows(paths, folded).map((row) => '-'.repeat(row.depth) + row.name)
  expect(drawn([])).toEqual(['README.md', 'src/app', '-a.ts', '-ui', '--b.ts'])
  expect(drawn(['src/app/ui/'])).toEqual(['README.md', 'src/app', '-a.ts', '-ui'])
})
