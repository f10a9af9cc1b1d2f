import { rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import type { Notes } from '../src/api/evidence.ts'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
const { server, button, click, field, go, see } = ui

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `const line${index + 1} = 0\n`).join('')
const code = (text: string) => ui.page.getByText(text, { exact: true }).first()
const line = (number: number) => ui.page.locator(`[data-line="${number}"]`).last()
const topOf = async (number: number) => (await line(number).boundingBox())?.y
const comments = async (id: number) =>
  (await server.call<Notes>(`GET /v1/quests/${id}/attempts/1/review`)).comments
    .map((comment) => `${comment.line} ${comment.text}`)
    .toSorted()

async function review(project: string, files: Record<string, string>, command: string) {
  const repository = await server.project(project, files)
  const { id } = await server.run({ project, title: project, goal: `!run ${command}\n!say Done.` })
  await go(`/quests/${id}`)
  return { id, repository }
}

test('a comment that another view saves in the same instant is kept', async () => {
  const { id } = await review('race', { 'a.txt': 'a\n' }, 'seq 2 >> a.txt')
  const path = `/v1/quests/${id}/attempts/1/review`
  let overtaken = false
  await ui.page.route(`**${path}`, async (route) => {
    if (route.request().method() === 'PUT' && !overtaken) {
      overtaken = true
      await server.call(`PUT ${path}`, { comments: [{ path: 'a.txt', side: 'new', line: 3, text: 'Elsewhere' }] })
    }
    await route.continue()
  })
  await click('Comment on line 2')
  await field('Comment').fill('Here')
  await click('Save comment')
  await see('2 comments')
  expect(await comments(id)).toEqual(['2 Here', '3 Elsewhere'])
})

test('unchanged lines open around the hunks, take comments, and move nothing', async () => {
  const { page } = ui
  const edit = `perl -pi -e 's/line(40|100) = 0/line$1 = 1/; print "// new\\n" if $. == 41' a.js`
  const { id, repository } = await review('context', { 'a.js': numbered(130) }, edit)
  await see('36 unchanged lines')
  rmSync(repository.path, { recursive: true })

  await page.setViewportSize({ width: 1280, height: 600 })
  await button('Show more before line 37').scrollIntoViewIfNeeded()
  const top = await topOf(37)
  await click('Show more before line 37')
  await line(17).locator('.hljs-keyword').waitFor()
  expect(await topOf(37)).toBe(top)
  await page.keyboard.press('Enter')
  await line(1).waitFor()
  expect(await topOf(37)).toBe(top)

  await button('Show more after line 44').focus()
  const bottom = await topOf(44)
  for (const shown of [64, 84, 97]) {
    await page.keyboard.press('Enter')
    await line(shown).waitFor({ state: 'attached' })
    expect(await topOf(44)).toBe(bottom)
  }
  await page.keyboard.press('Tab')
  await page.keyboard.press('Enter')
  await field('Comment').fill('This too.')
  await page.keyboard.press('Control+Enter')
  await expect.poll(() => comments(id)).toEqual(['86 This too.'])
  expect(await line(86).textContent()).toBe('8586const line85 = 0')

  await page.keyboard.press('d')
  await click('Show more after line 104')
  await click('Show lines 125 to 131')
  await code('const line130 = 0').waitFor()
  expect(await page.locator('[data-line="131"]').allTextContents()).toEqual([
    '130const line130 = 0',
    '131const line130 = 0',
  ])
  expect(await page.getByRole('button', { name: /^Show (more|line)/ }).count()).toBe(0)

  await page.reload()
  await see('This too.')
  await see('38 unchanged lines')
})

test('a file that is too large to open says so, and its diff stays', async () => {
  await review('large', { 'a.txt': numbered(120_000) }, 'echo last >> a.txt')
  await click('Show more before line 119998')
  await see('larger than 2 MiB')
  await code('last').waitFor()
})
