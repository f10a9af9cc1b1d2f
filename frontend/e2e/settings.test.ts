import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
const { server, click, dialog, field, go, see } = ui

test('a project’s lockfile suggests its terms, and its settings are saved', async () => {
  const files = {
    'package.json': '{"scripts":{"test":"true"}}',
    'package-lock.json': '{"lockfileVersion":3,"packages":{}}',
  }
  const { path } = server.repository('我的 app', files)
  await click('Add project')
  await field('Folder').fill(server.folder)
  await click('Continue')
  await see('This is not a git repository')
  await field('Folder').fill(path)
  await click('Continue')
  expect(await field('Setup 1').inputValue()).toMatch(/^npm ci/)
  await click('Add project', dialog())

  await go('/projects')
  await ui.page.getByRole('link', { name: path }).click()
  await field('Variables 1').fill('MODE=a=b')
  await field('Copies in 1').fill('.env')
  await ui.page.getByLabel('Let read-only, low-risk Quests run').check()
  await field('Tokens a day').fill('1000')
  await ui.page.reload()
  await click('Save')
  await see('Used today: 0')
  expect(await server.call('GET /v1/projects')).toMatchObject({
    items: [{ name: '我的 app', env: { MODE: 'a=b' }, copy: ['.env'], standing: { daily_tokens: 1000 } }],
  })
})

test('the palette imports a task list, and finds its Quests', async () => {
  const { keyboard } = ui.page
  await keyboard.press('Control+k')
  await dialog().getByRole('combobox').fill('import')
  await keyboard.press('Enter')
  await field('Markdown').fill('- [ ] [P0] 支持礼品卡\n- [x] Shipped')
  await keyboard.press('Control+Enter')
  await see('Imported 1 draft')

  await keyboard.press('Control+k')
  await dialog().getByRole('combobox').fill('礼品')
  await dialog().getByRole('option', { name: '支持礼品卡', selected: true }).waitFor()
  await keyboard.press('Enter')
  await ui.status('Draft')
})

test('an outside bridge is added, and its card says that no sandbox covers it', async () => {
  await go('/settings/harnesses')
  await click('Add harness')
  await field('Outside bridge').check()
  await field('Name').fill('remote')
  await ui.page.mouse.click(5, 5)
  await field('Outbox').fill(join(server.folder, 'outbox'))
  await field('Inbox').fill(join(server.folder, 'inbox.jsonl'))
  await click('Save')
  await click('Sync')
  await see('Stored 0')

  await go('/quests/1/edit')
  await field('Goal').fill('Sell gift cards.')
  await field('Acceptance criteria 1').fill('They sell')
  await field('Harness').selectOption('remote')
  await click('Continue to approval')
  await see('remote runs outside KAIWU’s sandbox')
})

test('a key that no keyring can take is refused with the cause', async () => {
  await go('/start')
  await field('API key for DeepSeek Harness').fill('sk-never-stored-0123456789')
  await click('Store')
  await see('No keyring is available')
})

test('a new token works, and the record verifies and exports', async () => {
  await go('/settings/tokens')
  await click('Create token')
  await field('Name').fill('editor')
  await click('Create token', dialog())
  const headers = { Authorization: `Bearer ${await field('Your new token').inputValue()}` }
  expect(await (await fetch(`${server.url}/v1/me`, { headers })).json()).toMatchObject({ scope: 'read' })
  await click('Done')

  await go('/settings/record')
  await click('Verify')
  await see('Intact')
  const [download] = await Promise.all([ui.page.waitForEvent('download'), click('Export')])
  expect(readFileSync(await download.path(), 'utf8')).toContain('"token.created"')
})

test('prices and the language are saved', async () => {
  await go('/settings/usage')
  await click('Add a price')
  await field('Model').last().fill('local')
  await field('Output').last().pressSequentially('0.05')
  await click('Save')
  await go('/settings')
  await field('简体中文').click()
  await see('待你处理')
  const { prices, language } = await server.call<{ prices: object[]; language: string }>('GET /v1/settings')
  expect([prices.at(-1), language]).toEqual([{ model: 'local', input: 0, cached_input: 0, output: 0.05 }, 'zh'])
})
