import createClient from 'openapi-fetch'
import { savedStore } from '@/lib/store'
import { Problem } from './problem'
import type { paths } from './schema'
import type { Schemas } from './types'

/** The desktop window needs no token, and has native dialogs. */
export const inWindow = location.protocol === 'wails:'

export const token = savedStore<string | null>('token', null)

/** Makes a request as the person, and throws a Problem unless it succeeds. */
export async function send(url: string, init: RequestInit & { body?: string } = {}): Promise<Response> {
  const headers = new Headers(init.headers)
  const sent = token.get()
  if (sent) headers.set('Authorization', `Bearer ${sent}`)
  const response = await fetch(url, { ...init, headers, cache: 'no-store' }).catch(() => {
    throw new Problem({ code: 'unreachable', message: '' })
  })
  if (response.ok) return response
  const body = (await response.json().catch(() => ({}))) as Partial<Schemas['ProblemDetails']>
  if (body.code === 'unauthenticated' && token.get() === sent) token.set(null)
  throw new Problem({ ...body, code: body.code ?? 'failed', message: body.detail ?? `HTTP ${response.status}` })
}

export const api = createClient<paths>({
  querySerializer: { array: { style: 'form', explode: false } },
  // Any body but a string crashes the window's WebKit.
  fetch: async (request) => {
    const { url, method, headers } = request
    return send(url, { method, headers, body: (method !== 'GET' && (await request.text())) || undefined })
  },
})

export async function answer<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T
}

export const ofQuest = (id: number) => ({ params: { path: { id } } })
export const named = (name: string) => ({ params: { path: { name } } })

/** Trades the code of a one-time link for this browser's token. */
export async function signIn(code: string) {
  token.set((await answer(api.POST('/v1/sessions', { body: { code } }))).token)
}
