import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
const { server, click, dialog, field, go, see, status, tab } = ui

test('the first run leads from nothing to an accepted demo', async () => {
  await click('Try the demo')
  await see('A scripted model on this machine')
  await click('Approve and run')
  await see('1/1 passed')
  await click('Accept…')
  await click('Accept', dialog())
  await status('Accepted')
  expect((await server.call('GET /v1/quests/1')).decision?.delivery?.commit).toMatch(/^[0-9a-f]{40}$/)
  await click('Start with your own code')
  await see('A project is a git repository on this machine')
})

test('a Quest is created, approved, watched, commented on, retried and accepted', async () => {
  const { page } = ui
  const shop = server.repository('shop', { 'greeting.txt': 'hello\n' })
  await go('/projects')
  await click('Add project')
  await field('Folder').fill(shop.path)
  await click('Continue')
  await field('Checks 1').fill('grep -q world greeting.txt')
  await click('Add project', dialog())
  await see(shop.path)
  await dialog().waitFor({ state: 'detached' })

  await page.keyboard.press('c')
  await field('Title').fill('Greet the world')
  await field('Goal').fill(
    '!say Editing now.\n!run echo "hello wrld" > greeting.txt\n!run sleep 3\n!say I **greeted** it.',
  )
  await field('Acceptance criteria 1').fill('It greets the world')
  await page.keyboard.press('Control+Enter')
  await status('Needs approval')
  await see('grep -q world greeting.txt')
  await click('Approve and run')

  await page.getByRole('region', { name: 'Activity' }).getByText('Editing now.').waitFor()
  await see('0/1 passed')
  await see('hello wrld')
  await click('Comment on line 1')
  await field('Comment').fill('A typo.\n!run perl -pi -e s/wrld/world/ greeting.txt\n!say Mended.')
  await page.keyboard.press('Control+Enter')
  await see('1 comment')
  await page.keyboard.press('r')
  await click('Approve a new attempt')

  await see('1/1 passed')
  await field('It greets the world').click()
  await see('1 / 1')
  await page.keyboard.press('Control+Enter')
  await see('1 of 1 criteria ticked')
  expect(readFileSync(join(shop.path, 'greeting.txt'), 'utf8')).toBe('hello\n')
  await page.keyboard.press('Control+Enter')
  await status('Accepted')
  expect(readFileSync(join(shop.path, 'greeting.txt'), 'utf8')).toBe('hello world\n')

  const { attempts, decision } = await server.call('GET /v1/quests/2')
  expect(attempts[1]).toMatchObject({
    continue_from: 1,
    feedback: expect.stringContaining('greeting.txt:1\n> hello wrld\nA typo.') as string,
  })
  expect(decision).toMatchObject({ attempt: 2, criteria_met: [0], by: { channel: 'browser' } })
  await tab('Timeline')
  await see('Continue from attempt 1')
  await see('Checks 0/1 passed · 1 file')
})

test('failed checks need an explicit choice, and a conflict offers a branch', async () => {
  const repository = await server.project('clash', { 'a.txt': 'base\n' })
  const { id } = await server.run({
    project: 'clash',
    title: 'Clash',
    goal: '!run echo theirs > a.txt\n!say Done.',
    checks: ['echo it broke; false'],
  })
  repository.commit({ 'a.txt': 'mine\n' })
  await go(`/quests/${id}`)
  await ui.page.getByText('it broke', { exact: true }).waitFor()
  await click('Accept…')
  expect(await ui.button('Accept', dialog()).isDisabled()).toBe(true)
  await field('Accept anyway, and record that I did').check()
  await click('Accept', dialog())
  await ui.button('Retry on the new base').waitFor()
  await click('Deliver as a branch')
  await see('Accepted over failed checks')

  const { decision } = await server.call(`GET /v1/quests/${id}`)
  expect(repository.git('show', `${decision?.delivery?.branch}:a.txt`, 'main:a.txt')).toBe('theirs\nmine\n')
})

test('a refused host can be allowed for a retry, which can be cancelled', async () => {
  await server.project('offline', { 'a.txt': '' })
  const goal = '!run git ls-remote http://packages.example.test/a.git\n!say No network.\n!retry\n!hang'
  const { id } = await server.run({ project: 'offline', title: 'Fetch', goal })
  await go(`/quests/${id}`)
  await click('Allow and retry')
  await see('Changed since the last approval: Network')
  await field('Feedback').fill('Wait.')
  await click('Approve a new attempt')
  await status('Running')
  await click('Cancel Quest')
  await click('Cancel Quest', dialog())
  await status('Cancelled')
  expect((await server.call(`GET /v1/quests/${id}`)).network.join()).toContain('packages.example.test')
})
