import { createStore } from './store'

/** The dialog that can be opened from anywhere. */
export const overlay = createStore<'palette' | 'keys' | 'plan' | 'import' | 'project' | undefined>(undefined)
