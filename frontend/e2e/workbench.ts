import type { Browser, Locator, Page } from 'playwright-core'
import { afterAll, afterEach, beforeAll, expect } from 'vitest'
import { launchChromium } from './browser.ts'
import { Server } from './server.ts'

/** One server and one signed-in page for the tests of a file. A script error or a request to elsewhere fails the test. */
export function openWorkbench(prepare?: (server: Server) => Promise<void>) {
  const server = new Server()
  const faults: string[] = []
  let browser: Browser
  let page: Page

  beforeAll(async () => {
    await prepare?.(server)
    ;[browser] = await Promise.all([launchChromium(), server.start()])
    const context = await browser.newContext({
      locale: 'en-US',
      viewport: { width: 1280, height: 800 },
      reducedMotion: 'reduce',
    })
    page = await context.newPage()
    page.setDefaultTimeout(120_000)
    page.on('pageerror', (error) => faults.push(String(error)))
    page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()))
    page.on('request', (request) => request.url().includes(server.url) || faults.push(`fetched ${request.url()}`))
    await page.goto((await server.call<{ url: string }>('POST /v1/links')).url)
    await page.getByRole('navigation', { name: 'Main' }).waitFor()
  })

  afterEach(async ({ task }) => {
    if (task.result?.state === 'fail') await page.screenshot({ path: `test-results/${task.name}.png` })
    expect(faults.splice(0)).toEqual([])
  })

  afterAll(async () => {
    await browser.close()
    await server.close()
  })

  const button = (name: string, within: Page | Locator = page) => within.getByRole('button', { name, exact: true })
  return {
    server,
    get page() {
      return page
    },
    button,
    click: (name: string, within?: Locator) => button(name, within).click(),
    dialog: () => page.getByRole('dialog'),
    field: (name: string) => page.getByLabel(name, { exact: true }),
    go: (route: string) => page.goto(`${server.url}/#${route}`),
    see: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    status: (name: string) => page.locator('main > header').getByText(name, { exact: true }).waitFor(),
    tab: (name: string) => page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name }).click(),
  }
}
