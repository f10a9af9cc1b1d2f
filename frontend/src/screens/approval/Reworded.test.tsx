import { renderToStaticMarkup } from 'react-dom/server'
import { expect, test } from 'vitest'
import { Reworded } from './Reworded'

const TEXTS = [
  'Keep the  logs.\r\n',
  'Keep\tthe\rlogs\u202E.',
  '保留日志 😀\u200B',
  '删除日志 😀',
  ' \n\n',
  'a b '.repeat(500),
]

test('marking what changed neither drops nor adds a character', () => {
  const shown = (text: string, other?: string) =>
    renderToStaticMarkup(<Reworded text={text} other={other} />).replaceAll(/<\/?span[^>]*>/g, '')
  for (const text of TEXTS) for (const other of TEXTS) expect(shown(text, other)).toBe(shown(text))
})
