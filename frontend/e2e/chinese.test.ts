import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
const { server, click, dialog, field, go, see } = ui

const hasCatalogue = () =>
  ui.page.evaluate(() => performance.getEntriesByType('resource').some(({ name }) => name.includes('/chinese-')))

test('the server’s sentences turn Chinese with the language, and English loads none of them', async () => {
  await go('/quests/99')
  await see('There is no Quest 99.')
  expect(await hasCatalogue()).toBe(false)
  await go('/settings')
  await field('简体中文').click()
  await go('/quests/99')
  await see('任务 #99 不存在。')
  expect(await hasCatalogue()).toBe(true)
  await ui.page.reload()
  await see('任务 #99 不存在。')
})

test('a bad project path is refused in Chinese', async () => {
  await go('/start')
  await click('添加项目', ui.page.getByRole('main'))
  await field('文件夹').fill('code/app')
  await click('继续')
  await see('路径“code/app”不是绝对路径。')
  await field('文件夹').fill(server.folder)
  await click('继续')
  await see(`${server.folder} 不在 git 仓库中。`)
  await ui.page.keyboard.press('Escape')
})

test('a refused key reads in Chinese around the provider’s words, and stays English in the API', async () => {
  await server.project('shop', { 'a.txt': 'base\n' })
  const { id, attempts } = await server.run({ project: 'shop', title: '登录', goal: '!fail 401' }, 'failed')
  expect(attempts[0]?.failure?.message).toMatch(/^The model's provider answered 401/)
  for (const view of ['timeline', 'activity']) {
    await go(`/quests/${id}/${view}`)
    await see('模型服务商返回了 401：The scripted model answers 401')
  }
  await click('设置执行器')
  await ui.button('添加执行器').waitFor()
})

test('a conflict reads in Chinese, also in the timeline, and the agent’s answer is left alone', async () => {
  const repository = await server.project('clash', { 'a.txt': 'base\n' })
  const goal = '!run echo theirs > a.txt\n!say The disk is full.'
  const { id } = await server.run({ project: 'clash', title: '冲突', goal })
  repository.commit({ 'a.txt': 'mine\n' })
  await go(`/quests/${id}`)
  await see('The disk is full.')
  await click('接受…')
  await click('接受', dialog())
  await see('结果与 main 存在冲突，涉及 "a.txt"。')
  await ui.page.keyboard.press('Escape')
  await go('/timeline')
  await see('未能交付')
  await see('结果与 main 存在冲突')
})

test('a bad Inbox line has its cause in Chinese, and an outside bridge’s error is left alone', async () => {
  const inbox = join(server.folder, 'inbox.jsonl')
  await server.call('POST /v1/harnesses', {
    name: 'remote',
    driver: 'jsonl',
    inbox,
    outbox: join(server.folder, 'out'),
  })
  const { id, attempts } = await server.run({ project: 'shop', title: '外部', harness: 'remote' }, 'queued')
  const failed = {
    schema: 'kaiwu.event/v1',
    id: 'remote-1',
    type: 'execution.failed',
    title: '外部',
    status: 'failed',
    occurred_at: new Date().toISOString(),
    payload: { dispatch_id: attempts[0]?.dispatch_id, error: 'The disk is full.' },
  }
  appendFileSync(inbox, `[1]\n${JSON.stringify(failed)}\n`)
  await server.reach(id, 'failed')
  await go(`/quests/${id}`)
  await see('请检查运行 remote 的外部桥接程序')
  await see('The disk is full.')
  await go('/settings/harnesses')
  await see('此行不是 JSON 对象')
  await go('/timeline')
  await see('模型服务商返回了 401')
  await see('The disk is full.')
})

test('the doctor speaks Chinese, and has the button for the command that it names', async () => {
  const agent = { driver: 'acp', wire: 'chat', base_url: process.env.SCRIPTED_MODEL_URL, model: 'any' }
  await server.call('POST /v1/harnesses', { ...agent, name: 'absent', command: ['/no/such/agent'] })
  await go('/settings/doctor')
  await see('absent 的命令“/no/such/agent”不是本机上的程序。')
  await click('设置执行器', ui.page.getByRole('listitem').filter({ hasText: '执行器 absent' }))
  await ui.button('添加执行器').waitFor()
})
