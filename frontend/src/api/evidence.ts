import { queryOptions, useMutation, useMutationState, useQuery } from '@tanstack/react-query'
import { answer, api } from './client'
import { queryClient, toastError } from './cache'
import { problemCode } from './problem'
import type { Attempt, Entry, Review } from './types'

/** An attempt, with the number of its Quest. */
export type Run = Attempt & { questId: number }

const pathOf = (run: Run) => ({ id: run.questId, n: run.number })

// A finished attempt's evidence never changes.
const keep = { keep: true }

export const filesQuery = (run: Run) =>
  queryOptions({
    queryKey: ['files', run.dispatch_id],
    queryFn: async () =>
      (await answer(api.GET('/v1/quests/{id}/attempts/{n}/files', { params: { path: pathOf(run) } }))).items,
    meta: keep,
  })

export const patchQuery = (run: Run, path: string) =>
  queryOptions({
    queryKey: ['patch', run.dispatch_id, path],
    queryFn: async () =>
      (await answer(
        api.GET('/v1/quests/{id}/attempts/{n}/diff', {
          params: { path: pathOf(run), query: { path } },
          parseAs: 'text',
        }),
      )) ?? '',
    meta: keep,
  })

export const fileTextQuery = (run: Run, path: string) =>
  queryOptions({
    queryKey: ['file', run.dispatch_id, path],
    queryFn: async () =>
      (await answer(
        api.GET('/v1/quests/{id}/attempts/{n}/file', {
          params: { path: pathOf(run), query: { path } },
          parseAs: 'text',
        }),
      )) ?? '',
    meta: keep,
  })

export const logQuery = (run: Run, name: string) =>
  queryOptions({
    queryKey: ['log', run.dispatch_id, name],
    queryFn: async () =>
      (await answer(
        api.GET('/v1/quests/{id}/attempts/{n}/logs/{name}', {
          params: { path: { ...pathOf(run), name } },
          parseAs: 'text',
        }),
      )) ?? '',
    meta: keep,
  })

export const patchDownload = (run: Run) => ({
  path: `/v1/quests/${run.questId}/attempts/${run.number}/diff`,
  name: `quest-${run.questId}-attempt-${run.number}.patch`,
})

interface Transcript {
  entries: Entry[]
  offset: number
}

/** Each fetch reads only what was appended since the last. */
export function useTranscript(run: Run) {
  return useQuery({
    queryKey: ['transcript', run.questId, run.number],
    structuralSharing: false,
    queryFn: async ({ queryKey }): Promise<Transcript> => {
      let { entries = [], offset = 0 } = queryClient.getQueryData<Transcript>(queryKey) ?? {}
      for (let more = true; more;) {
        const page = await answer(
          api.GET('/v1/quests/{id}/attempts/{n}/transcript', { params: { path: pathOf(run), query: { offset } } }),
        )
        if (page.items.length > 0) entries = entries.concat(page.items)
        offset = page.next_offset
        more = page.more
      }
      return { entries, offset }
    },
  })
}

export type Notes = Required<Review>

/** It is applied both to what is on screen and to what is stored, so applying it twice must change nothing more. */
export type NotesEdit = (notes: Notes) => Partial<Notes>

const edited = (notes: Notes, edit: NotesEdit) => ({ ...notes, ...edit(notes) })

/** The person's marks and comments on an attempt. A change shows at once, and tells whether it was saved. */
export function useNotes(run: Run) {
  const params = { path: pathOf(run) }
  const key = ['notes', run.dispatch_id]
  const read = () => api.GET('/v1/quests/{id}/attempts/{n}/review', { params })
  const query = useQuery({ queryKey: key, queryFn: async () => (await answer(read())) as Notes, staleTime: 0 })
  // Another tab or window may add to them, also between the reading and the writing.
  async function store(edit: NotesEdit): Promise<Notes> {
    const { data, response } = await read()
    const body = edited(data as Notes, edit)
    const header = { 'If-Match': response.headers.get('ETag') ?? undefined }
    try {
      await api.PUT('/v1/quests/{id}/attempts/{n}/review', { params: { ...params, header }, body })
      return body
    } catch (error) {
      if (problemCode(error) === 'changed') return store(edit)
      throw error
    }
  }
  const { mutateAsync: save } = useMutation({
    mutationKey: key,
    scope: { id: run.dispatch_id },
    mutationFn: async (edit: NotesEdit) => {
      const stored = await store(edit)
      await queryClient.cancelQueries({ queryKey: key })
      queryClient.setQueryData(key, stored)
    },
    retry: (_, error) => problemCode(error) === 'unreachable',
    retryDelay: 1000,
    onError: toastError,
  })
  const unsaved = useMutationState({
    filters: { mutationKey: key, status: 'pending' },
    select: ({ state }) => state.variables as NotesEdit,
  })
  const { data, error, isPending, refetch } = query
  return {
    query: { data: data && unsaved.reduce(edited, data), error, isPending, refetch },
    change: (edit: NotesEdit) =>
      save(edit).then(
        () => true,
        () => false,
      ),
  }
}
