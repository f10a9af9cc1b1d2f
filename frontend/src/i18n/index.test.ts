import { expect, test } from 'vitest'
import { messages } from '.'

const pairs = (tree: object): string[][] =>
  Object.values(tree).flatMap((value: object) => (Array.isArray(value) ? [value as string[]] : pairs(value)))
const placeholders = (text = '') => [...new Set(text.match(/{{\w+}}/g))].sort()

test('both languages of a message take the same values', () => {
  const unlike = pairs(messages).filter(
    ([english, chinese]) => placeholders(english).join() !== placeholders(chinese).join(),
  )
  expect(unlike).toEqual([])
})

test('no sentence is left in English', () => {
  expect(
    pairs(messages).filter(
      ([, chinese = '']) => /[a-z]+ [a-z]+ [a-z]+/i.test(chinese) && !/\p{Script=Han}/u.test(chinese),
    ),
  ).toEqual([])
})
