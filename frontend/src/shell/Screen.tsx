import { t } from 'i18next'
import { Compass } from 'lucide-react'
import { useEffect, useState } from 'react'
import { ErrorBoundary } from 'react-error-boundary'
import { useRoute } from '@/lib/route'
import { FirstRun } from '@/screens/FirstRun'
import { Home } from '@/screens/Home'
import { Button } from '@/ui/Button'
import { Page } from '@/ui/Page'
import { Empty, ErrorNotice, Loading } from '@/ui/States'

// All but the home screen loads right after the first paint, and is there before the first click.
const loadScreens = () => import('@/screens')
type Screens = Awaited<ReturnType<typeof loadScreens>>

export function Screen() {
  const { segments } = useRoute()
  const [screens, setScreens] = useState<Screens>()
  useEffect(() => void loadScreens().then(setScreens), [])
  return (
    <ErrorBoundary resetKeys={segments} fallbackRender={({ error }) => <Crashed error={error} />}>
      {segments.length === 0 ? <Home /> : screens ? choose(screens, segments) : <Loading />}
    </ErrorBoundary>
  )
}

function choose(
  { Editor, ProjectPage, Projects, QuestPage, Quests, Settings, Timeline }: Screens,
  [area, name, view]: string[],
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
