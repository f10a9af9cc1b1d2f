import { useMutation } from '@tanstack/react-query'
import { t } from 'i18next'
import { KeyRound } from 'lucide-react'
import { useEffect } from 'react'
import { Toaster } from 'sonner'
import { inWindow, signIn, token } from '@/api/client'
import { connected, followEvents } from '@/api/events'
import { useSettings } from '@/api/queries'
import { loadingLanguage } from '@/i18n/server'
import { href, navigate, useRoute } from '@/lib/route'
import { useStore } from '@/lib/store'
import { Notice } from '@/ui/Notice'
import { Empty, ErrorNotice } from '@/ui/States'
import { language, theme } from './appearance'
import { Overlays } from './Overlays'
import { Screen } from './Screen'
import { Sidebar } from './Sidebar'

export function App() {
  const signedIn = useStore(token) !== null || inWindow
  const chosenLanguage = useStore(language)
  const loading = useStore(loadingLanguage)
  const code = /^link=(.+)/.exec(useRoute().segments[0] ?? '')?.[1]
  const { mutate: redeem, isPending, error } = useMutation({ mutationFn: signIn })

  useEffect(() => {
    if (!code) return
    navigate(href('/'), { replace: true })
    redeem(code)
  }, [code, redeem])

  if (code || isPending || loading) return null
  // Messages are read while rendering, so another language draws everything anew.
  if (signedIn) return <Workbench key={chosenLanguage} />
  return (
    <main className="flex h-dvh">
      <h1 className="sr-only">KAIWU</h1>
      <Empty icon={KeyRound} title={t('shell.signedOut')} hint={t('shell.signedOutHint')}>
        {error && <ErrorNotice error={error} className="text-left" />}
      </Empty>
    </main>
  )
}

function Workbench() {
  const online = useStore(connected)
  const settings = useSettings().data

  useEffect(() => {
    const stop = new AbortController()
    followEvents(stop.signal)
    return () => stop.abort()
  }, [])

  useEffect(() => {
    if (!settings) return
    language.set(settings.language)
    theme.set(settings.theme)
  }, [settings])

  return (
    <div className="flex h-dvh max-sm:flex-col">
      <Sidebar />
      <main className="bg-panel relative flex min-h-0 min-w-0 flex-1 flex-col overflow-hidden border-t sm:my-2 sm:mr-2 sm:rounded-xl sm:border">
        <Screen />
        {!online && (
          <Notice
            tone="warn"
            title={t('shell.offline')}
            className="shadow-float absolute inset-x-4 bottom-16 z-30 mx-auto max-w-md"
          >
            <p>{t('shell.offlineHint')}</p>
          </Notice>
        )}
      </main>
      <Overlays />
      <Toaster
        position="bottom-left"
        offset={{ bottom: 56, left: 12 }}
        containerAriaLabel={t('shell.notifications')}
        toastOptions={{
          unstyled: true,
          className: 'floating flex w-full items-start gap-2.5 px-3.5 py-3 font-sans',
          classNames: {
            content: 'min-w-0 flex-1 wrap-anywhere',
            icon: 'mt-0.5',
            title: 'font-medium',
            description: 'text-muted',
            actionButton: 'link shrink-0',
          },
        }}
      />
    </div>
  )
}
