import { expect, test } from 'vitest'
import { reveal, splitHidden } from './invisible'

test.each([
  ['rm \u202Efdp.exe', 'rm ⟨U+202E⟩fdp.exe'],
  ['a\u200Bb\u200Dc', 'a⟨U+200B⟩b⟨U+200D⟩c'],
  ['safe\rrm -rf', 'safe⟨U+000D⟩rm -rf'],
  ['\u001B[2J', '⟨U+001B⟩[2J'],
  ['hi\u{E0041}\u{E0100}', 'hi⟨U+E0041⟩⟨U+E0100⟩'],
  ['😀\uFE0F\uFE0F', '😀\uFE0F⟨U+FE0F⟩'],
  ['\u3164\u2028\u00A0', '⟨U+3164⟩⟨U+2028⟩⟨U+00A0⟩'],
])('hidden characters are named in %j', (text, shown) => {
  expect(reveal(text)).toBe(shown)
})

test.each(['开物\u3000成务', 'one\r\ntwo\tthree', '❤️ 👩‍💻 👩🏽‍🔬'])('ordinary prose is left alone: %j', (text) => {
  expect(reveal(text)).toBe(text)
})

test('a command hides nothing that a shell would read differently', () => {
  expect(splitHidden('rm\u3000x\r\n', 'code')).toEqual(['rm', 'U+3000', 'x', 'U+000D', '\n'])
})
