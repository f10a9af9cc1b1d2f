import { t } from 'i18next'
import { Compass } from 'lucide-react'
import { ErrorBoundary } from 'react-error-boundary'
import { useCounts } from '@/api/queries'
import { useLater } from '@/lib/hooks'
import { useRoute } from '@/lib/route'
import { Home } from '@/screens/Home'
import { Button } from '@/ui/Button'
import { Page } from '@/ui/Page'
import { Empty, ErrorNotice, Loading } from '@/ui/States'

const loadScreens = () => import('@/screens')
type Screens = Awaited<ReturnType<typeof loadScreens>>

export function Screen() {
  const { segments } = useRoute()
  const noQuests = useCounts().data?.total === 0
  const home = segments.length === 0 && !noQuests
  const screens = useLater(loadScreens, !home)
  return (
    <ErrorBoundary resetKeys={segments} fallbackRender={({ error }) => <Crashed error={error} />}>
      {home ? <Home /> : screens ? choose(screens, segments) : <Loading />}
    </ErrorBoundary>
  )
}

function choose(
  { Editor, FirstRun, ProjectPage, Projects, QuestPage, Quests, Settings, Timeline }: Screens,
  [area = 'start', name, view]: string[],
) {
  const id = Number(name)
  if (area === 'quests' && !name) return <Quests />
  if (area === 'quests' && name === 'new') return <Editor />
  if (area === 'quests' && id > 0)
    return view === 'edit' ? <Editor key={id} id={id} /> : <QuestPage key={id} id={id} view={view} />
  if (area === 'timeline') return <Timeline />
  if (area === 'projects') return name ? <ProjectPage key={name} slug={name} /> : <Projects />
  if (area === 'settings') return <Settings view={name} />
  if (area === 'start') return <FirstRun />
  return (
    <Page title={t('shell.notFound')}>
      <Empty icon={Compass} title={t('shell.notFound')} />
    </Page>
  )
}

function Crashed({ error }: { error: unknown }) {
  return (
    <ErrorNotice
      error={error}
      className="m-6"
      actions={<Button onClick={() => location.reload()}>{t('shell.reload')}</Button>}
    />
  )
}
