import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Server } from './server.ts'

const PRICE = `export function total(items, discount) {
  let sum = 0
  for (const item of items) sum += item.price
  return sum - discount
}
`

/** Fills a data folder with one of everything, and returns the route of every screen. */
export async function fillWithSamples(server: Server): Promise<Record<string, string>> {
  const project = 'shop'
  await server.project(project, { 'src/cart/price.js': PRICE, 'README.md': '# Shop\n', 'old.txt': 'old\n' })
  const [inbox, outbox] = [join(server.folder, 'inbox.jsonl'), join(server.folder, 'outbox')]
  await server.call('POST /v1/harnesses', { name: 'remote', driver: 'jsonl', inbox, outbox })
  await server.call('PATCH /v1/settings', {
    max_parallel: 8,
    prices: [{ model: 'deepseek-v4-flash', input: 1, cached_input: 0.1, output: 2 }],
  })

  const steps = [[], ['1'], ['1'], ['2', '3']].map((depends_on, index) => ({
    key: String(index + 1),
    title: `结算流程 step ${index + 1}`,
    goal: 'Build it.',
    acceptance_criteria: ['It works'],
    depends_on,
  }))
  const plan = await server.call('POST /v1/plans', {
    project,
    goal: `Build the checkout\n!say ${JSON.stringify({ quests: steps })}`,
  })
  await server.call(`POST /v1/quests/${plan.id}/approve`, { digest: plan.digest })
  const edit = `perl -pi -e 's/item.price/item.price * item.count/' src/cart/price.js; git mv old.txt new.txt; printf '\\0' > logo.png; echo 'Counts matter.' >> README.md`
  const [compared, answered, failed, running, outside] = await Promise.all([
    server.run({
      project,
      title: 'Count each item in the total',
      goal: `!say I will edit the sum.\n!run ${edit}\n!say The total now uses \`count\`.`,
      checks: ['true', 'echo 1 test failed; false'],
      compare: [{ harness: 'dsh', model: 'deepseek-v4-pro' }],
    }),
    server.run({
      project,
      title: '解释折扣的计算方式',
      requires_write: false,
      goal: '!say ## 折扣\n!say - `total` 先求和\n!say - 再减去 [discount](https://example.test)',
    }),
    server.run({ project, title: 'Upgrade the payment client', goal: '!fail 401', priority: 0 }, 'failed'),
    server.run(
      { project, title: 'Speed up the search', goal: '!say Looking around first.\n!run ls -R\n!hang' },
      'running',
    ),
    server.run({ project, title: 'Translate the emails', harness: 'remote' }, 'queued'),
    server.reach(plan.id, 'awaiting_result_confirmation'),
  ])
  const payload = { dispatch_id: outside.attempts[0]?.dispatch_id, result: 'All translated.' }
  const event = {
    schema: 'kaiwu.event/v1',
    id: 'done',
    type: 'execution.completed',
    title: 'Done',
    occurred_at: new Date().toISOString(),
    payload,
  }
  appendFileSync(inbox, `not json\n${JSON.stringify(event)}\n`)
  await server.call('POST /v1/harnesses/remote/sync')
  await server.call(`PUT /v1/quests/${compared.id}/attempts/1/review`, {
    comments: [{ path: 'README.md', side: 'new', line: 2, text: 'Say how.' }],
  })

  const draft = await server.propose({ project, title: 'Gift cards', draft: true, priority: 3 })
  const risky = await server.propose({
    project,
    title: 'Migrate the orders table',
    goal: 'Move the orders to the new schema.',
    risk_level: 'high',
    checks: ['npm test'],
  })
  await server.call(`POST /v1/quests/${risky.id}/approve`, { digest: risky.digest, start_at: '2099-01-01T00:00:00Z' })
  await server.call(`PATCH /v1/quests/${risky.id}`, {
    goal: 'Move the orders, and drop\u200B the old table.',
    network: ['registry.npmjs.org'],
    depends_on: [compared.id],
  })

  return {
    home: '/',
    start: '/start',
    list: '/quests',
    editor: '/quests/new',
    draft: `/quests/${draft.id}`,
    approval: `/quests/${risky.id}`,
    live: `/quests/${running.id}`,
    failed: `/quests/${failed.id}`,
    review: `/quests/${compared.id}?attempt=1`,
    compare: `/quests/${compared.id}`,
    answer: `/quests/${answered.id}`,
    outside: `/quests/${outside.id}`,
    plan: `/quests/${plan.id}`,
    history: `/quests/${compared.id}/timeline`,
    timeline: '/timeline',
    projects: '/projects',
    project: `/projects/${project}`,
    ...Object.fromEntries(
      ['general', 'harnesses', 'tokens', 'usage', 'record', 'doctor'].map((name) => [name, `/settings/${name}`]),
    ),
  }
}

/** What opens over a screen, or replaces it, by a key. */
export const KEYED: [name: string, screen: string, keys: string][] = [
  ['palette', 'home', 'Control+k'],
  ['keys', 'review', '?'],
  ['ask-plan', 'home', 'Shift+P'],
  ['accept', 'review', 'Control+Enter'],
  ['changes', 'review', 'r'],
  ['reject', 'review', 'x'],
  ['approve-plan', 'plan', 'Control+Enter'],
  ['board', 'list', 'b'],
  ['split', 'review', 'd'],
]
