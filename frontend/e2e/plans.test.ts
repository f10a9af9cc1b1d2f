import { expect, test } from 'vitest'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
const { server, click, dialog, field, go, see, status } = ui

test('one goal becomes five dependent Quests and five accepted changes', async () => {
  const repository = await server.project('site', { 'step0.txt': 'start\n' })
  const quests = [[0], [1], [1], [2, 3], [4]].map((needs, index) => ({
    key: `s${index + 1}`,
    title: `Step ${index + 1}`,
    goal: `!run cat ${needs.map((step) => `step${step}.txt`).join(' ')} > step${index + 1}.txt\n!say Done.`,
    acceptance_criteria: ['It builds on its prerequisites'],
    checks: [`test -s step${index + 1}.txt`],
    requires_write: true,
    depends_on: needs.filter(Boolean).map((step) => `s${step}`),
  }))
  await go('/quests')
  await click('Plan with AI')
  await field('Goal').fill(`Build the site\n!say ${JSON.stringify({ quests })}`)
  await click('Continue to approval')
  await click('Approve and run')

  await ui.page.getByRole('figure', { name: 'Dependency graph' }).getByText('Step 5').waitFor()
  await click('Read the terms of 5 Quests')
  await dialog().getByText('Schedule and repair').click()
  await ui.page.getByLabel('Start on unaccepted results').check()
  await click('Approve 5 Quests')
  await see('Waits for #5')
  await server.reach(6, 'awaiting_result_confirmation')

  for (const id of [2, 3, 4, 5, 6]) {
    await go(`/quests/${id}`)
    await ui.page.getByRole('article', { name: `step${id - 1}.txt` }).waitFor()
    await click('Accept…')
    await click('Accept', dialog())
    await status('Accepted')
  }
  expect(repository.git('show', 'main:step5.txt')).toBe('start\nstart\n')
  expect(repository.git('rev-list', '--count', 'main')).toBe('6\n')
})

test('one Quest is compared across three harnesses, and one result is accepted', async () => {
  const repository = await server.project('race', { 'answer.txt': 'none\n' })
  const { id } = await server.propose({
    project: 'race',
    title: 'Answer',
    goal: '!run echo "answer $RANDOM$RANDOM" > answer.txt\n!say Done.',
    checks: ['grep answer answer.txt'],
  })
  await go(`/quests/${id}/edit`)
  for (const [index, harness] of ['codex', 'claude'].entries()) {
    await click('Compare with another')
    await field(`Comparison ${index + 1}`).selectOption(harness)
  }
  await click('Continue to approval')
  await click('Approve and run')
  await status('Needs review')

  const answers = ui.page.getByText(/^answer \d+$/)
  await expect.poll(() => answers.count()).toBe(3)
  const second = await answers.nth(1).innerText()
  await click('Accept this one', ui.page.getByRole('region', { name: 'Attempt 2' }))
  await click('Accept', dialog())
  await status('Accepted')
  expect(repository.git('show', 'main:answer.txt').trim()).toBe(second)
  const { attempts } = await server.call(`GET /v1/quests/${id}`)
  expect(attempts.map((attempt) => `${attempt.harness} ${attempt.status}`)).toEqual([
    'dsh completed',
    'codex completed',
    'claude completed',
  ])
})
