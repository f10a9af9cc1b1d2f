// Times one scene of the workbench for `make bench`, and prints milliseconds by row as JSON.
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { launchChromium } from '../e2e/browser.ts'

const [link = '', scene, ...args] = process.argv.slice(2)
const browser = await launchChromium()
const page = await browser.newPage({ locale: 'en-US', viewport: { width: 1280, height: 800 } })
const home = new URL(link).origin
await page.goto(link)
await page.getByRole('navigation', { name: 'Main' }).waitFor()

/** The time at which a frame first shows the text. */
const shown = (text: string) =>
  page.evaluate(
    (wanted) =>
      new Promise<number>((resolve) => {
        const look = () =>
          document.querySelector('main')?.textContent.includes(wanted)
            ? resolve(Date.now())
            : requestAnimationFrame(look)
        look()
      }),
    text,
  )

async function median(sample: (run: number) => Promise<number>) {
  const samples = []
  for (let run = 0; run < 5; run++) samples.push(await sample(run))
  return samples.toSorted((a, b) => a - b)[2]
}

/** Each sample starts from a page that has just loaded, with nothing of the route in its cache. */
const open = (route: string, text: string) =>
  median(async () => {
    await page.goto(`${home}/#/projects`)
    await page.reload()
    await sleep(1000)
    const start = await page.evaluate((hash) => {
      location.hash = hash
      return Date.now()
    }, route)
    return (await shown(text)) - start
  })

async function inboxToScreen(quest: string, dispatch: string, inbox: string) {
  await page.goto(`${home}/#/quests/${quest}/activity`)
  return median(async (run) => {
    const title = `Step ${run} of the benchmark`
    const seen = shown(title)
    await sleep(1000)
    const event = {
      schema: 'kaiwu.event/v1',
      id: `${dispatch}-${run}`,
      type: 'execution.progress',
      title,
      occurred_at: new Date(),
    }
    const start = Date.now()
    appendFileSync(inbox, `${JSON.stringify({ ...event, payload: { dispatch_id: dispatch } })}\n`)
    return (await seen) - start
  })
}

const [quest = '', dispatch = '', inbox = '', word = ''] = args
const rows =
  scene === 'review'
    ? { 'open a review of 2,000 files, to its first diff': await open(`/quests/${quest}`, 'changed ') }
    : {
        'open the list': await open('/quests', 'A test Quest'),
        'search in Chinese': await open(`/quests?q=${encodeURIComponent(word)}`, 'A test Quest'),
        'Inbox line to the screen': await inboxToScreen(quest, dispatch, inbox),
      }
console.log(JSON.stringify(rows))
await browser.close()
