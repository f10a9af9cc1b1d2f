import { QueryClientProvider } from '@tanstack/react-query'
import { flushSync } from 'react-dom'
import { createRoot } from 'react-dom/client'
import { queryClient } from './api/cache'
import { openLinksOutside } from './api/desktop'
import './i18n'
import { listenForKeys } from './lib/commands'
import { App } from './shell/App'
import { followAppearance } from './shell/appearance'
import './styles.css'

followAppearance()
listenForKeys()
openLinksOutside()

// This runs the effects too, so the first requests are under way while the page is laid out.
flushSync(() =>
  createRoot(document.getElementById('root') as HTMLElement).render(
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>,
  ),
)
