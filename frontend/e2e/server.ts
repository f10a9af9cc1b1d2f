import { execFileSync, spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { request, type IncomingMessage } from 'node:http'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Harness, Quest, Schemas, Status } from '../src/api/types.ts'

const BINARY = resolve(process.env.KAIWU_BINARY ?? '../build/bin/kaiwu-headless')

export async function firstLine(child: ChildProcess): Promise<string> {
  for await (const line of createInterface(child.stdout as NodeJS.ReadableStream)) return line
  throw new Error(`${child.spawnfile} ended without a word`)
}

/** A real `kaiwu serve` on a scratch data folder, with every harness pointed at the scripted model. */
export class Server {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'kaiwu-')))
  home = join(this.folder, 'home')
  url = ''
  /** Replaces variables of the server's environment. */
  env: NodeJS.ProcessEnv = {}
  #process?: ChildProcess

  async start() {
    const { PATH, HOME, XDG_CACHE_HOME } = process.env
    const keys = Object.fromEntries(
      ['DEEPSEEK', 'OPENAI', 'ANTHROPIC', 'GEMINI'].map((name) => [
        `${name}_API_KEY`,
        `sk-scripted-${name}-0123456789`,
      ]),
    )
    const env = {
      PATH,
      HOME,
      XDG_CACHE_HOME,
      ...keys,
      KAIWU_HOME: this.home,
      DBUS_SESSION_BUS_ADDRESS: 'disabled:',
      ...this.env,
    }
    const restart = this.url !== ''
    const address = restart ? new URL(this.url).host : '127.0.0.1:0'
    this.#process = spawn(BINARY, ['serve', '--json', '--addr', address], { env, stdio: ['ignore', 'pipe', 'inherit'] })
    this.url = (JSON.parse(await firstLine(this.#process)) as { url: string }).url
    if (restart) return
    for (const { name } of (await this.call<{ items: Harness[] }>('GET /v1/harnesses')).items) {
      await this.call(`PATCH /v1/harnesses/${name}`, { base_url: process.env.SCRIPTED_MODEL_URL })
    }
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM') {
    if (this.#process?.kill(signal)) await once(this.#process, 'exit')
  }

  async close() {
    const active = await this.call<{ items: Quest[] }>('GET /v1/quests?status=approved,queued,running')
    for (const { id } of active.items) await this.call(`POST /v1/quests/${id}/cancel`, {})
    await this.stop()
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 })
  }

  /** Calls the API as the window does. */
  async call<Answer = Quest>(route: string, body?: object): Promise<Answer> {
    const [method, path] = route.split(' ')
    const headers = { 'Kaiwu-Channel': 'window', 'Content-Type': 'application/json' }
    const sent = request({ socketPath: join(this.home, 'api.sock'), method, path, headers, agent: false }).end(
      JSON.stringify(body),
    )
    const [response] = (await once(sent, 'response')) as [IncomingMessage]
    const answer = await text(response)
    if ((response.statusCode ?? 500) >= 400) throw new Error(`${route}: ${answer}`)
    return JSON.parse(answer || 'null') as Answer
  }

  repository(name: string, files: Record<string, string>, parent = this.folder) {
    const path = join(parent, name)
    const git = (...words: string[]) =>
      execFileSync('git', ['-C', path, ...words], { encoding: 'utf8', env: { PATH: process.env.PATH } })
    function commit(changes: Record<string, string>) {
      for (const [file, content] of Object.entries(changes)) writeFileSync(join(path, file), content)
      git('add', '--all')
      git('commit', '--message', 'Change files')
    }
    for (const file of Object.keys(files)) mkdirSync(dirname(join(path, file)), { recursive: true })
    git('init', '--initial-branch=main')
    git('config', 'user.name', 'Test')
    git('config', 'user.email', 'test@example.test')
    commit(files)
    return { path, git, commit }
  }

  async project(slug: string, files: Record<string, string>, parent?: string) {
    const repository = this.repository(slug, files, parent)
    await this.call('POST /v1/projects', { path: repository.path, slug })
    return repository
  }

  propose(quest: Schemas['NewQuest']) {
    return this.call('POST /v1/quests', {
      goal: '!say Done.',
      acceptance_criteria: ['It works'],
      requires_write: true,
      ...quest,
    })
  }

  /** Proposes a Quest, approves it, and waits until it has this status. */
  async run(quest: Schemas['NewQuest'], until: Status = 'awaiting_result_confirmation') {
    const { id, digest } = await this.propose(quest)
    await this.call(`POST /v1/quests/${id}/approve`, { digest })
    return this.reach(id, until)
  }

  async reach(id: number, status: Status) {
    for (; ; await sleep(200)) {
      const quest = await this.call(`GET /v1/quests/${id}`)
      if (quest.status === status) return quest
      if (quest.status === 'failed') throw new Error(`Quest ${id} failed: ${quest.attempts.at(-1)?.failure?.message}`)
    }
  }
}
