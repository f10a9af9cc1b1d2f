import { keepPreviousData, queryOptions, useInfiniteQuery, useQuery } from '@tanstack/react-query'
import { answer, api, ofQuest } from './client'
import { queryClient } from './cache'
import type { Amendment, Quest, QuestFilter } from './types'

export const pages = {
  initialPageParam: undefined as string | undefined,
  getNextPageParam: (page: { next_cursor?: string | null }) => page.next_cursor || undefined,
}

export function allItems<T>(data: { pages: { items: T[] }[] }): T[] {
  return data.pages.flatMap((page) => page.items)
}

export function useQuests(filter: QuestFilter) {
  return useInfiniteQuery({
    ...pages,
    queryKey: ['quests', filter],
    queryFn: ({ pageParam: cursor }) =>
      answer(api.GET('/v1/quests', { params: { query: { limit: 200, ...filter, cursor } } })),
    select: allItems,
    placeholderData: keepPreviousData,
  })
}

export function useCounts(query: QuestFilter = {}) {
  return useQuery({
    queryKey: ['quests', 'counts', query],
    queryFn: () => answer(api.GET('/v1/quests/counts', { params: { query } })),
    placeholderData: keepPreviousData,
  })
}

export const questQuery = (id: number) =>
  queryOptions({ queryKey: ['quest', id], queryFn: () => answer(api.GET('/v1/quests/{id}', ofQuest(id))) })

/** Shows a Quest as a request just answered it. */
export function remember(quest: Quest) {
  queryClient.setQueryData(questQuery(quest.id).queryKey, quest)
}

// A card also describes the checkout, which changes without an event.
export const cardQuery = (id: number, query: Amendment = {}) =>
  queryOptions({
    queryKey: ['card', id, query],
    queryFn: () => answer(api.GET('/v1/quests/{id}/terms', { params: { path: { id }, query } })),
    gcTime: 0,
    staleTime: 0,
  })

export const useProjects = () =>
  useQuery({ queryKey: ['projects'], queryFn: async () => (await answer(api.GET('/v1/projects'))).items })

export const useHarnesses = () =>
  useQuery({
    queryKey: ['harnesses'],
    queryFn: async () => (await answer(api.GET('/v1/harnesses'))).items,
    refetchOnWindowFocus: 'always',
  })

export function useHarnessLabel() {
  const { data } = useHarnesses()
  return (name: string) => data?.find((harness) => harness.name === name)?.label ?? name
}

export const useSettings = () => useQuery({ queryKey: ['settings'], queryFn: () => answer(api.GET('/v1/settings')) })

export const useUsage = () => useQuery({ queryKey: ['usage'], queryFn: () => answer(api.GET('/v1/usage')) })

export const useDisk = () => useQuery({ queryKey: ['disk'], queryFn: () => answer(api.GET('/v1/disk')), gcTime: 0 })
