import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { openWorkbench } from './workbench.ts'

const files = new Map<string | undefined, string | Buffer>()
let openRegistry = () => {}
const registryOpened = new Promise<void>((resolve) => (openRegistry = resolve))

/** A mirror of Node, and an npm registry that keeps its clients waiting and then has nothing. */
const mirror = createServer(({ url }, response) => {
  const answer = () => response.writeHead(files.has(url) ? 200 : 404).end(files.get(url))
  if (url?.startsWith('/npm/')) void registryOpened.then(answer)
  else answer()
})

const ui = openWorkbench(async (server) => {
  await once(mirror.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`
  const tools = join(server.folder, 'tools')
  mkdirSync(tools)
  execFileSync('sh', ['-c', 'ln -s "$(command -v tar)" "$(command -v gzip)" .'], { cwd: tools })
  server.env = {
    PATH: tools,
    HOME: server.folder,
    XDG_CACHE_HOME: join(server.folder, 'cache'),
    KAIWU_NODE_MIRROR: url,
    npm_config_registry: `${url}/npm/`,
  }
})
const { server, click, go, see } = ui

afterAll(() => void mirror.close())

/** The archive holds a link to the Node that runs this test. */
function publishNode() {
  mkdirSync(join(server.folder, 'node/bin'), { recursive: true })
  symlinkSync(process.execPath, join(server.folder, 'node/bin/node'))
  const archive = execFileSync('tar', ['-cz', 'node'], { cwd: server.folder })
  const name = `node-${process.version}-${process.platform}-${process.arch}.tar.gz`
  files.set('/latest-v24.x/SHASUMS256.txt', `${createHash('sha256').update(archive).digest('hex')}  ${name}\n`)
  files.set(`/${process.version}/${name}`, archive)
}

test('an install fetches Node when asked, stays in sight from page to page, and says why it failed', async () => {
  await click('Install')
  await click('Download the official Node')
  await see('SHASUMS256.txt answered 404')
  publishNode()
  await click('Try again')
  await see('Downloading dsh')
  expect(existsSync(join(server.folder, 'cache/kaiwu/node/bin/node'))).toBe(true)

  await go('/settings/harnesses')
  await ui.page.getByRole('region', { name: 'DeepSeek Harness' }).getByText('Downloading dsh').waitFor()
  await go('/timeline')
  openRegistry()
  await go('/')
  await see('npm ci failed')
  await ui.button('Try again').waitFor()
})
