import { afterAll, expect, test } from 'vitest'
import type { Harness } from '../src/api/types.ts'
import { startBus } from './keyring.ts'
import { openWorkbench } from './workbench.ts'

let bus: Awaited<ReturnType<typeof startBus>>
const ui = openWorkbench(async (server) => {
  bus = await startBus(server.folder)
  server.env = { DBUS_SESSION_BUS_ADDRESS: bus.address, DEEPSEEK_API_KEY: '' }
})
const { server, click, dialog, field, go, see } = ui

afterAll(() => bus.stop())

async function keyState() {
  const { key } = await server.call<Harness>('GET /v1/harnesses/dsh')
  return key?.problem?.code ?? key?.source
}

test('a key is stored and removed, and a keyring that is missing or locked is never taken for an empty one', async () => {
  await see('No keyring is available')
  await bus.unlock()
  await expect.poll(keyState).toBe('key_missing')
  await click('Check again')
  await ui.page.getByRole('alert').waitFor({ state: 'detached' })

  await server.project('keyed', { 'a.txt': '' })
  const { id } = await server.propose({ project: 'keyed', title: 'Needs a key' })
  await go(`/quests/${id}`)
  await click('Set up the harness')
  await field('API key for DeepSeek Harness').fill('sk-stored-0123456789abcdef')
  await ui.page.keyboard.press('Enter')
  await see('A key is in your system’s keyring')

  bus.lock()
  await ui.page.evaluate(() => dispatchEvent(new Event('focus')))
  await see('The keyring is locked')
  await go(`/quests/${id}`)
  await ui.button('Approve and run').waitFor()
  await see('The keyring is locked')
  await bus.unlock()
  await expect.poll(keyState).toBe('keyring')
  await click('Check again')
  await ui.page.getByRole('alert').waitFor({ state: 'detached' })

  await go('/settings/harnesses?harness=dsh')
  await click('Remove')
  await click('Remove', dialog())
  await expect.poll(keyState).toBe('key_missing')
})
