import { beforeAll, expect, test } from 'vitest'
import type { Notes } from '../src/api/evidence.ts'
import type { Quest } from '../src/api/types.ts'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
const { server, button, click, dialog, field, go, see, status, tab } = ui
const project = 'notes'

beforeAll(() => server.project(project, { 'a.txt': 'a\n' }).then(() => {}))

test('hostile text stays text, and hidden characters show', async () => {
  const markup = `<img src=x onerror="document.title='owned'">`
  const answer = `${markup} ![leak](${process.env.SCRIPTED_MODEL_URL}/leak.png) [run](javascript:alert(1)) [docs](https://example.test/)`
  const goal = `!run printf '<b>x</b>\\342\\200\\256y\\n' > '<i>.txt'\n!say ${answer}`
  const { id } = await server.run({ project, title: `${markup}\u202E`, goal, checks: ['true #\u200B'] })
  await go(`/quests/${id}`)
  await ui.page.getByRole('article', { name: '<i>.txt' }).getByText('<b>x</b>U+202Ey').waitFor()

  for (const [view, text] of [
    ['Review', '[Image: leak]'],
    ['Activity', '[Image: leak]'],
    ['Terms', 'U+200B'],
  ] as const) {
    await tab(view)
    await see(text)
    expect(await ui.page.locator('main :is(img, b, a[href^=javascript])').count()).toBe(0)
  }
  expect(await ui.page.title()).toBe(`${markup}⟨U+202E⟩ · KAIWU`)
})

test('keys that belong to an input method trigger nothing', async () => {
  const { page } = ui
  await go('/quests/new')
  await field('Title').fill('开物')
  await field('Goal').fill('成务')
  const criterion = field('Acceptance criteria 1')
  await criterion.fill('完成')
  const input = await page.context().newCDPSession(page)
  const compose = () => input.send('Input.imeSetComposition', { text: 'ceshi', selectionStart: 5, selectionEnd: 5 })

  await compose()
  await page.keyboard.press('Control+k')
  await page.keyboard.press('Control+Enter')
  await input.send('Input.insertText', { text: '测试' })
  // WebKit's last key of a composition.
  await criterion.dispatchEvent('keydown', { key: 'Enter', code: 'Enter', keyCode: 229, ctrlKey: true })
  expect(await criterion.inputValue()).toBe('完成测试')
  expect(await dialog().count()).toBe(0)

  await page.keyboard.press('Control+k')
  await dialog().getByRole('combobox').waitFor()
  await compose()
  await dialog().getByRole('combobox').dispatchEvent('keydown', { key: 'Escape', code: 'Escape', isComposing: true })
  await input.send('Input.insertText', { text: '测' })
  expect(await dialog().count()).toBe(1)
  await page.keyboard.press('Escape')
  expect(await server.call('GET /v1/quests?q=%E5%BC%80%E7%89%A9')).toMatchObject({ items: [] })
  await click('Discard changes')
})

test('what was typed survives a reload, and two Chinese characters find it', async () => {
  await go('/quests/new')
  await field('Title').fill('修复登录跳转')
  await ui.page.reload()
  await click('Save as draft')
  await status('Draft')
  await server.propose({ project, title: 'Another' })
  await go('/quests')
  await see('Another')
  await field('Search Quests').fill('登录')
  await expect
    .poll(() => ui.page.locator('[data-row]').allInnerTexts())
    .toEqual([expect.stringContaining('修复登录跳转')])
})

test('terms that change under the reader, and high risk, each need a second step', async () => {
  const { id } = await server.propose({ project, title: 'Risky', risk_level: 'high', goal: '!hang' })
  await go(`/quests/${id}`)
  await button('Approve and run').waitFor()
  await server.call(`PATCH /v1/quests/${id}`, { checks: ['echo slipped in'] })
  await see('echo slipped in')
  expect(await button('Approve and run').isDisabled()).toBe(true)
  await click('I have read them')

  await ui.page.getByText('Schedule and repair').click()
  await field('Start at').pressSequentially('01')
  await click('Approve for later')
  await dialog().getByRole('textbox').fill(String(id))
  await click('Approve and run', dialog())
  await see('A time is incomplete')
  await click('Close')

  await field('Start at').fill('2099-01-01T09:00')
  await click('Clear')
  await button('Approve and run').waitFor()
  await field('Start at').fill('2099-01-01T09:00')
  await click('Approve for later')
  expect(await button('Approve and run', dialog()).isDisabled()).toBe(true)
  await dialog().getByRole('textbox').fill(String(id))
  await click('Approve and run', dialog())
  await see('Waits for its start time')
  await click('Withdraw approval')
  await status('Needs approval')
})

test('a card names the script that proposed it, and marks the words that changed', async () => {
  const { token } = await server.call<{ token: string }>('POST /v1/tokens', { name: 'nightly', scope: 'propose' })
  const body = {
    project,
    title: 'Tidy',
    goal: 'Keep the old logs.',
    acceptance_criteria: ['It is tidy'],
    requires_write: true,
  }
  const created = await fetch(`${server.url}/v1/quests`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
  })
  const { id, digest } = (await created.json()) as Quest
  await server.call('DELETE /v1/tokens/nightly')
  await server.call(`POST /v1/quests/${id}/approve`, { digest, start_at: '2099-01-01T00:00:00Z' })
  await server.call(`PATCH /v1/quests/${id}`, { goal: 'Delete the old logs.' })
  await go(`/quests/${id}`)
  await see(/^Proposed by .*token nightly/)
  expect(await ui.page.locator('[data-reworded]').allInnerTexts()).toEqual(['Delete', 'Keep'])

  await click('Reject')
  await click('Reject', dialog())
  await click('Next that needs you')
  await status('Needs approval')
})

test('in a narrow window, a long goal does not push the permissions out of sight', async () => {
  const { id } = await server.propose({
    project,
    title: 'Long',
    goal: 'More.\n'.repeat(80),
    network: ['a.example.test'],
  })
  await ui.page.setViewportSize({ width: 600, height: 800 })
  await go(`/quests/${id}`)
  const host = await ui.page.getByText('a.example.test').boundingBox()
  const approve = await button('Approve and run').boundingBox()
  expect(host?.y).toBeLessThan(approve?.y ?? 0)
  await ui.page.setViewportSize({ width: 1280, height: 800 })
})

test('the page and the review marks recover after the server is killed', async () => {
  const { id } = await server.run({ project, title: 'Survivor', goal: '!run echo b >> a.txt\n!say Done.' })
  await go(`/quests/${id}`)
  await field('Viewed').click()
  await expect.poll(() => server.call(`GET /v1/quests/${id}/attempts/1/review`)).toMatchObject({ viewed: ['a.txt'] })

  await server.stop('SIGKILL')
  await see('Reconnecting to KAIWU')
  await server.start()
  await server.call(`POST /v1/quests/${id}/reject`, { reason: 'Decided elsewhere' })
  await see('Decided elsewhere')
  await ui.page.reload()
  expect(await field('Viewed').isChecked()).toBe(true)
})

test('no comment is lost to a second tab, a refusal, a stopped server or a slip of the hand', async () => {
  const { id } = await server.run({ project, title: 'Commented', goal: '!run seq 3 >> a.txt\n!say Done.' })
  const review = `/v1/quests/${id}/attempts/1/review`
  const stored = async () =>
    (await server.call<Notes>(`GET ${review}`)).comments.map(({ line, text }) => `${line} ${text}`).toSorted()
  await go(`/quests/${id}`)
  await click('Comment on line 2')
  await server.call(`PUT ${review}`, { comments: [{ path: 'a.txt', side: 'new', line: 4, text: 'Elsewhere' }] })

  await field('Comment').fill('Use sk-scripted-DEEPSEEK-0123456789')
  await click('Save comment')
  await see('The text holds a secret')
  await field('Comment').fill('Here')
  await server.stop()
  await click('Save comment')
  await ui.page.goto('about:blank')
  await server.start()
  await go(`/quests/${id}`)
  await click('Save comment')
  await expect.poll(stored).toEqual(['2 Here', '4 Elsewhere'])

  await field('Comment').waitFor({ state: 'detached' })
  await button('Delete comment').first().click()
  await expect.poll(stored).toEqual(['4 Elsewhere'])
  await click('Undo')
  await expect.poll(stored).toEqual(['2 Here', '4 Elsewhere'])
})

test('a draft is the same in every tab, and comes back after it was discarded', async () => {
  const other = await ui.page.context().newPage()
  await Promise.all([go('/quests/new'), other.goto(`${server.url}/#/quests/new`)])
  await field('Goal').waitFor()
  await other.getByLabel('Goal', { exact: true }).fill('Typed in another tab')
  await other.close()
  await expect.poll(() => field('Goal').inputValue()).toBe('Typed in another tab')
  await click('Discard changes')
  await ui.page.getByRole('listitem').filter({ hasText: 'discarded' }).first().getByText('Undo').click()
  await expect.poll(() => field('Goal').inputValue()).toBe('Typed in another tab')
})

test('many tabs stay live, also when the one that held the stream goes away', async () => {
  const tabs = await Promise.all(Array.from({ length: 6 }, () => ui.page.context().newPage()))
  for (const each of tabs) await each.goto(server.url)
  await ui.page.reload()
  await go('/')
  await server.propose({ project, title: 'Heard through another tab' })
  await see('Heard through another tab')
  await Promise.all(tabs.map((each) => each.close()))
  await server.propose({ project, title: 'Heard directly' })
  await see('Heard directly')
  expect(await ui.page.getByText('Reconnecting to KAIWU').count()).toBe(0)
})

test('a revoked browser is told how to sign in again', async () => {
  await go('/settings/tokens')
  await click('Revoke')
  await click('Revoke', dialog())
  await see('This browser is not signed in')
  expect(await ui.page.evaluate(() => localStorage.getItem('kaiwu.token'))).toBeNull()
})
