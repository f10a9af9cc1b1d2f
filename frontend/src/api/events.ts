import { createParser } from 'eventsource-parser'
import { t } from 'i18next'
import { reveal } from '@/lib/invisible'
import { href, navigate } from '@/lib/route'
import { createStore } from '@/lib/store'
import { queryClient, refresh } from './cache'
import { inWindow, send } from './client'
import type { News, Quest, TimelineItem } from './types'

// The server sends a heartbeat every 15 seconds.
const SILENCE_LIMIT = 35_000

export const connected = createStore(true)

/** The latest word of each harness's install or verify. */
export const progress = createStore<Record<string, News['progress'] | undefined>>({})

const handlers: { [Type in keyof News]: (data: News[Type]) => void } = {
  change: (entry) => {
    if (!entry.quest_id) return refresh(entry.kind === 'decision' ? [] : ['timeline'])
    refresh(['quests'], ['quest', entry.quest_id], ['transcript', entry.quest_id])
    if (entry.type === 'execution.progress') return
    refresh(['timeline'], ['usage'], ['card', entry.quest_id])
    notify(entry, entry.quest_id)
  },
  transcript: ({ quest_id, attempt }) => refresh(['transcript', quest_id, attempt]),
  progress: (step) => progress.set({ ...progress.get(), [step.harness]: step }),
  rejected: () => refresh(['harnesses']),
  show: ({ quest_id }) => inWindow && quest_id && navigate(href(`/quests/${quest_id}`)),
}

/** The window's Go side sends native notifications itself. */
export const canNotify = !inWindow && 'Notification' in window

function notify({ type, status, quest_title, title }: TimelineItem, id: number) {
  if (!canNotify || Notification.permission !== 'granted' || document.hasFocus()) return
  if (!['quest.created', 'execution.completed', 'execution.failed'].includes(type)) return
  if (status !== 'awaiting_approval' && status !== 'awaiting_result_confirmation' && status !== 'failed') return
  const body = reveal(`#${id} ${quest_title ?? queryClient.getQueryData<Quest>(['quest', id])?.title ?? title}`)
  new Notification(t(`status.${status}`), { body, tag: `quest-${id}` }).addEventListener('click', () => {
    focus()
    navigate(href(`/quests/${id}`))
  })
}

type Message = { online: boolean } | { event: string; data: string }

function hear(message: Message) {
  if ('event' in message) {
    if (message.event in handlers) handlers[message.event as keyof News](JSON.parse(message.data) as never)
    return
  }
  connected.set(message.online)
  // Whatever was read before this moment may have missed something.
  if (message.online) refresh([])
}

/** Keeps the cache current until `stop` aborts, through sleep and restarts. */
export function followEvents(stop: AbortSignal) {
  if (inWindow) return void readStream(stop, hear)
  // A browser opens only six connections to a host, so one tab holds the stream for all.
  const tabs = new BroadcastChannel('kaiwu.events')
  tabs.addEventListener('message', ({ data }) => hear(data as Message), { signal: stop })
  const share = (message: Message) => {
    tabs.postMessage(message)
    hear(message)
  }
  // The request is refused only when `stop` aborts before this tab's turn.
  navigator.locks.request('kaiwu.events', { signal: stop }, () => readStream(stop, share)).catch(() => {})
}

async function readStream(stop: AbortSignal, tell: (message: Message) => void) {
  let lastId: string | undefined
  while (!stop.aborted) {
    const connection = new AbortController()
    const hangUp = () => connection.abort()
    stop.addEventListener('abort', hangUp, { signal: connection.signal })
    let watchdog = setTimeout(hangUp, SILENCE_LIMIT)
    const parser = createParser({
      onEvent: ({ id, event, data }) => {
        lastId = id ?? lastId
        if (event) tell({ event, data })
      },
    })
    try {
      const response = await send('/v1/events', {
        signal: connection.signal,
        headers: lastId ? { 'Last-Event-ID': lastId } : {},
      })
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
      tell({ online: true })
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        clearTimeout(watchdog)
        watchdog = setTimeout(hangUp, SILENCE_LIMIT)
        parser.feed(chunk.value)
      }
    } catch {
      if (!stop.aborted) tell({ online: false })
    }
    clearTimeout(watchdog)
    hangUp()
    await new Promise((resolve) => setTimeout(resolve, 1000))
  }
}
