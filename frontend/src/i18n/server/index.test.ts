import { beforeAll, expect, test } from 'vitest'
import { changeLanguage, localize, localizeMixed } from '.'
import '..'
import attempts from './attempts.json'
import refusals from './refusals.json'
import repositories from './repositories.json'

beforeAll(() => changeLanguage('zh-CN'))

test.each([
  ['There is no Quest 7.', '任务 #7 不存在。'],
  ['Quest 7 is awaiting_approval, so it cannot be accepted.', '任务 #7 的状态为“待批准”，无法接受。'],
  ['Attempt 2 did not change "a \\"b\\" $& {1}".', '第 2 次尝试没有修改“a \\"b\\" $& {1}”。'],
  ['the attempt reached its time limit of 1h30m', '这次尝试已达到时限（1小时 30分钟）。'],
  [
    "the attempt reached its time limit of 5s, after its last request failed. The model's provider answered 503: Busy",
    '这次尝试已达到时限（5秒），此前最后一次请求失败。模型服务商返回了 503：Busy',
  ],
  ['network: "*.com" covers a whole top-level domain.', '网络：“*.com”覆盖了整个顶级域名。'],
  [
    'The answer is no plan: in "api", checks: it has 201 items, and the limit is 200.',
    '回答不是有效的计划：在“api”中，检查：有 201 项，最多只能有 200 项。',
  ],
  ['Entry 4 was added without a signature.', '第 4 条记录是后来加入的，没有签名。'],
  ['expected string to be an ISO 4217 code such as USD or CNY', '应为 ISO 4217 货币代码，例如 USD 或 CNY'],
  [
    `it failed verification at "Read-only cannot write": the agent wrote ["a" "b"], not []; the agent's shell wrote the workspace`,
    '未通过“只读模式无法写入”这项验证：智能体写入了 ["a" "b"]，而预期是 []；智能体的 shell 写入了工作区',
  ],
  [
    'Run `kaiwu doctor` and fix what it names. If that is nothing, remove /c and run `kaiwu harness install dsh`. Then run `kaiwu harness verify dsh`.',
    '请运行 `kaiwu doctor` 并修复它指出的问题。如果没有发现问题，请删除 /c，再运行 `kaiwu harness install dsh`。然后运行 `kaiwu harness verify dsh`。',
  ],
  [
    'The harnesses need Node 22.19 or a later 22, or 24 or newer. Found only v18.1.0 at /a b/node, v20.2.0 at /c/node.',
    '执行器需要 Node 22（22.19 及以上）或 Node 24 及以上，但只找到 v18.1.0（/a b/node）、v20.2.0（/c/node）。',
  ],
])('%s', (english, chinese) => expect(localize(english)).toBe(chinese))

const catalogue: Record<string, string> = { ...refusals, ...attempts, ...repositories }

const example = (format: string) =>
  format.replace(/%(?:\[\d\])?[\d.]*([a-z])/g, (_, verb: string) => ({ d: '7', q: '"x"' })[verb] ?? '/x')

test('no sentence of the catalogue is taken for another', () => {
  const mistaken = Object.entries(catalogue).filter(([english, chinese]) => {
    const shown = localize(example(english))
    const needsKnownCause = shown === example(english) && english.startsWith('%') && chinese.includes(':cause}')
    return !needsKnownCause && !chinese.split(/\{\d[:\w]*\}/).every((words) => shown.includes(words))
  })
  expect(mistaken).toEqual([])
})

test('what a provider, a harness or git said stays as it is, even if it is a sentence of KAIWU’s', () => {
  for (const said of Object.keys(catalogue)
    .map(example)
    .filter((text) => !text.includes('Its last output'))) {
    expect(localize(`The model's provider answered 401: ${said}`)).toBe(`模型服务商返回了 401：${said}`)
    expect(localize(`git fetch failed: ${said}`)).toBe(`git fetch 失败：${said}`)
    expect(localize(`DSH's turn failed with E: no. Its last output:\n${said}`)).toBe(
      `DSH 的本轮对话失败（E）：no。它最后的输出：\n${said}`,
    )
  }
})

test.each(['', 'Look at the log.', 'fatal: bad object HEAD', 'error: gpg is not installed', 'a; b\nc', 'constructor'])(
  'the unknown text %j is shown as it is',
  (text) => expect(localize(text)).toBe(text),
)

test('a person’s reason is not taken for a sentence of the server', () => {
  expect(localizeMixed('Read it again.')).toBe('Read it again.')
  expect(localizeMixed('Quest 3 made a new plan.')).toBe('任务 #3 已生成新的计划。')
})

// Each would take longer than the test may, if the matching backtracked or nested without bound.
test.each(['a: ', '\\"', '"', '[', '1', ' ', '; ', ' at ', 'Line 1: '])('a long run of %j is shown whole', (piece) => {
  const text = `${piece.repeat(30_000 / piece.length)}end`
  expect(localize(text)).toContain('end')
})

test('English is left alone, also after Chinese was loaded', async () => {
  await changeLanguage('en')
  expect(localize('There is no Quest 7.')).toBe('There is no Quest 7.')
})
