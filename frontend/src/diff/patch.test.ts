import { expect, test } from 'vitest'
import { highlight } from './highlight'
import { parseHunks, sideBySide } from './patch'
import { treeRows } from './tree'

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

test('the tree joins lone folders and hides what is folded', () => {
  const paths = ['README.md', 'src/app/a.ts', 'src/app/ui/b.ts']
  const drawn = (folded: string[]) => treeRows(paths, folded).map((row) => '-'.repeat(row.depth) + row.name)
  expect(drawn([])).toEqual(['README.md', 'src/app', '-a.ts', '-ui', '--b.ts'])
  expect(drawn(['src/app/ui/'])).toEqual(['README.md', 'src/app', '-a.ts', '-ui'])
})
