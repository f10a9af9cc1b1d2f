import { QueryClientProvider } from '@tanstack/react-query'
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

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
)
