import { renderToStaticMarkup } from 'react-dom/server'
import { expect, test } from 'vitest'
import MarkdownBody from './MarkdownBody'

const html = (text: string) => renderToStaticMarkup(<MarkdownBody text={text} />)

test('HTML stays text', () => {
  expect(html('<b onclick="x()">bold</b>')).toBe('<p>&lt;b onclick=&quot;x()&quot;&gt;bold&lt;/b&gt;</p>')
})

test('an image is never fetched', () => {
  expect(html('![chart](https://example.test/a.png)')).not.toMatch(/<img|src=/)
})

test.each(['javascript:alert(1)', '#/quests/1', '/v1/backup', '//example.test', 'kaiwu://quests/1'])(
  'a link to %s is only its words',
  (address) => expect(html(`[words](${address})`)).toBe('<p>words</p>'),
)

test('a web link opens outside', () => {
  expect(html('[docs](https://example.test)')).toContain('target="_blank" rel="noreferrer noopener"')
})

test('a hidden character is named even when written as an entity', () => {
  expect(html('a&#x202E;b')).toBe('<p>a⟨U+202E⟩b</p>')
})
