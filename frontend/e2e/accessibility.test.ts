import axe from 'axe-core'
import { beforeAll, expect, test } from 'vitest'
import { fillWithSamples, KEYED } from './sample.ts'
import { openWorkbench } from './workbench.ts'

const ui = openWorkbench()
let routes: Record<string, string>

beforeAll(async () => {
  routes = await fillWithSamples(ui.server)
  await ui.page.evaluate(axe.source)
})

async function settle() {
  await ui.page.evaluate(() => new Promise(requestAnimationFrame))
  await ui.page.waitForFunction(() => document.querySelector('main h1') && !document.querySelector('[aria-busy=true]'))
}

async function seriousFindings(screen: string): Promise<string[]> {
  await settle()
  const { violations } = await ui.page.evaluate<axe.AxeResults>(`axe.run({ resultTypes: ['violations'] })`)
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes: [node] }) => `${screen}: ${id}: ${node?.html} ${node?.failureSummary}`)
}

test.each([
  { language: 'en', theme: 'light', width: 1280, lang: 'en' },
  { language: 'zh', theme: 'dark', width: 700, lang: 'zh-CN' },
])(
  'axe finds nothing serious on any screen in $language, $theme, $width px',
  async ({ language, theme, width, lang }) => {
    const { page } = ui
    await ui.server.call('PATCH /v1/settings', { language, theme })
    await page.setViewportSize({ width, height: 800 })
    await page.locator(`html[lang=${lang}][data-theme=${theme}]`).waitFor()

    const findings: string[] = []
    for (const [screen, route] of Object.entries(routes)) {
      await ui.go(route)
      findings.push(...(await seriousFindings(screen)))
      for (const [name, , keys] of KEYED.filter(([, over]) => over === screen)) {
        await page.keyboard.press(keys)
        const replaces = name === 'board' || name === 'split'
        if (!replaces) await ui.dialog().waitFor()
        findings.push(...(await seriousFindings(name)))
        await page.keyboard.press(replaces ? keys : 'Escape')
        await ui.dialog().waitFor({ state: 'detached' })
      }
    }
    expect(findings).toEqual([])
  },
)
