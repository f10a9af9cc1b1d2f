import {
  focusManager,
  QueryClient,
  useMutation,
  type MutationKey,
  type Query,
  type QueryKey,
} from '@tanstack/react-query'
import { toast } from 'sonner'
import { explain } from './problem'

// The event stream says what is out of date, so nothing polls. KAIWU is on this machine, online or not.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { staleTime: Infinity, retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
})

// The checkout, the keyring and installs change without an event, mostly while the person is in another program.
addEventListener('focus', () => focusManager.onFocus())

const outdated = new Set<Query>()
let timer: ReturnType<typeof setTimeout> | undefined

/** Fetches these again: at once, or a little later in a burst. */
export function refresh(...keys: QueryKey[]) {
  for (const queryKey of keys) {
    for (const query of queryClient.getQueryCache().findAll({ queryKey })) {
      if (!query.meta?.keep || query.state.error) outdated.add(query)
    }
  }
  timer ??= setTimeout(fetchOutdated)
}

function fetchOutdated() {
  timer = outdated.size > 0 ? setTimeout(fetchOutdated, 100) : undefined
  for (const query of outdated) {
    // An answer that is on its way may be older than the news.
    if (query.state.fetchStatus === 'fetching') continue
    outdated.delete(query)
    void queryClient.invalidateQueries({ queryKey: query.queryKey, exact: true })
  }
}

export function toastError(error: unknown) {
  const { title, lines } = explain(error)
  toast.error(title, { description: lines.join(' '), duration: 12_000 })
}

/** A request that changes something. The caller shows its error, unless it asks for a toast. */
export function useChange<Result, Input = void>(
  mutationFn: (input: Input) => Promise<Result>,
  options: { done?: (result: Result) => void; toast?: boolean; key?: MutationKey } = {},
) {
  return useMutation({
    mutationKey: options.key,
    mutationFn: (input: Input) => mutationFn(input),
    onSuccess: (result) => options.done?.(result),
    onError: (error) => options.toast && toastError(error),
    onSettled: () => refresh([]),
  })
}
