import clsx from 'clsx'
import { t } from 'i18next'
import { Plus } from 'lucide-react'
import { Fragment, useEffect, useMemo, useRef, useState, type ReactNode } from 'react'
import { flushSync } from 'react-dom'
import { Visible } from '@/ui/Text'
import { GapBar } from './GapBar'
import type { Token } from './highlight'
import { MAX_HIGHLIGHTED, sideBySide, type Hunk, type Line } from './patch'
import { sectionsOf, type Range } from './unchanged'

export const LINE_HEIGHT = 20
const ROWS_PER_BLOCK = 80

/** What a file has outside its hunks. */
export interface Unchanged {
  /** All of its lines, once they are loaded. */
  file?: Line[]
  opened: Range[]
  /** Tells whether the file could be loaded. */
  load: () => Promise<boolean>
  open: (range: Range) => void
}

interface HunksProps {
  path: string
  hunks: Hunk[]
  unchanged: Unchanged
  split: boolean
  onComment?: (line: Line) => void
  /** Whatever stands under a line, such as its comments. */
  below: (line: Line) => ReactNode
  /** Makes room at once for the height that it has now. */
  onGrow?: () => void
}

type Row = (Line | undefined)[]

function blocksOf(lines: Line[], split: boolean): Row[][] {
  const rows: Row[] = split ? sideBySide(lines) : lines.map((line) => [line])
  return Array.from({ length: Math.ceil(rows.length / ROWS_PER_BLOCK) }, (_, block) =>
    rows.slice(block * ROWS_PER_BLOCK, (block + 1) * ROWS_PER_BLOCK),
  )
}

export function Hunks({ path, hunks, unchanged, split, onComment, below, onGrow }: HunksProps) {
  const { file, opened } = unchanged
  const root = useRef<HTMLDivElement>(null)
  const sections = useMemo(() => sectionsOf(hunks, file, opened), [hunks, file, opened])
  const blocks = useMemo(
    () => sections.map((section) => ('gap' in section ? [] : blocksOf(section.lines, split))),
    [sections, split],
  )
  // Only the whole file tells whether a line is inside a comment or a string.
  const whole = useMemo(
    () => file && file.reduce((sum, { text }) => sum + text.length + 1, 0) <= MAX_HIGHLIGHTED && [{ lines: file }],
    [file],
  )
  const extra = useMemo(
    () => sections.flatMap((section) => ('lines' in section && section.lines[0]?.extra ? section : [])),
    [sections],
  )
  const hunkTokens = useTokens(path, hunks)
  const fileTokens = useTokens(path, whole || extra)

  async function open(range: Range, upwards: boolean, bar: HTMLElement | null) {
    const view = root.current
    if (!view || !(await unchanged.load())) return
    const focused = bar?.contains(document.activeElement)
    const before = view.offsetHeight
    flushSync(() => unchanged.open(range))
    flushSync(() => onGrow?.())
    // The code that the new lines adjoin stays where it is.
    if (upwards) view.closest('[role=region]')?.scrollBy(0, view.offsetHeight - before)
    if (!focused || bar?.contains(document.activeElement)) return
    const heir = bar?.isConnected ? bar : view.querySelector(`[data-line="${range[0]}"]`)
    heir?.querySelector('button')?.focus({ preventScroll: true })
  }

  const draw = (row: Row, key: number) => (
    <Fragment key={key}>
      <div className={clsx('grid', split ? 'grid-cols-2 divide-x' : 'grid-cols-1')}>
        {row.map((line, side) =>
          line ? (
            <LineView
              key={side}
              line={line}
              numbers={split ? [side ? line.new : line.old] : [line.old, line.new]}
              tokens={fileTokens?.get(line) ?? hunkTokens?.get(line)}
              onComment={onComment}
            />
          ) : (
            <div key={side} className="bg-sunken" />
          ),
        )}
      </div>
      {[...new Set(row)].map((line, side) => line && <Fragment key={side}>{below(line)}</Fragment>)}
    </Fragment>
  )

  return (
    <div ref={root} className="font-mono text-xs leading-5">
      {sections.map((section, position) =>
        'gap' in section ? (
          <GapBar key={section.key} gap={section.gap} onOpen={(...how) => void open(...how)} />
        ) : (
          <Fragment key={section.key}>
            {section.header && (
              <div className="bg-accent-soft/60 text-muted px-3 py-0.5 select-none">{section.header}</div>
            )}
            {blocks[position]?.map((rows, index) => (
              <WhenNear
                key={index}
                eager={(position < 4 && index < 2) || !!section.lines[0]?.extra}
                height={rows.length * LINE_HEIGHT}
                draw={() => rows.map(draw)}
              />
            ))}
          </Fragment>
        ),
      )}
    </div>
  )
}

/** The plain diff is painted first; colours follow once their grammars have loaded. */
function useTokens(path: string, hunks: { lines: Line[] }[]) {
  const [tokens, setTokens] = useState<Map<Line, Token[]>>()
  useEffect(() => {
    if (hunks.length === 0) return
    const timer = setTimeout(
      () => void import('./highlight').then(({ highlight }) => setTokens(highlight(path, hunks))),
      60,
    )
    return () => clearTimeout(timer)
  }, [path, hunks])
  return tokens
}

/** Far out of sight, it is only a gap of the height that it last had. */
function WhenNear({ eager, height, draw }: { eager: boolean; height: number; draw: () => ReactNode }) {
  const [gap, setGap] = useState(eager ? undefined : height)
  const block = useRef<HTMLDivElement>(null)
  useEffect(() => {
    if (!block.current) return
    const observer = new IntersectionObserver(
      (entries) =>
        entries.forEach((entry) => setGap(entry.isIntersecting ? undefined : entry.boundingClientRect.height)),
      { root: block.current.closest('[role=region]'), rootMargin: '800px' },
    )
    observer.observe(block.current)
    return () => observer.disconnect()
  }, [])
  return (
    <div ref={block} style={{ height: gap }}>
      {gap === undefined && draw()}
    </div>
  )
}

const kinds = {
  context: { sign: '', row: '', mark: '' },
  added: { sign: '+', row: 'bg-good-soft', mark: 'bg-good-mark' },
  removed: { sign: '−', row: 'bg-bad-soft', mark: 'bg-bad-mark' },
}

interface LineViewProps {
  line: Line
  numbers: (number | undefined)[]
  tokens?: Token[]
  onComment?: (line: Line) => void
}

function LineView({ line, numbers, tokens = [{ text: line.text }], onComment }: LineViewProps) {
  const { sign, row, mark } = kinds[line.kind]
  return (
    <div data-line={line.new} className={clsx('group relative flex', row)}>
      {numbers.map((number, index) => (
        <span key={index} className="text-muted w-11 shrink-0 pr-1.5 text-right text-[11px] select-none">
          {number}
        </span>
      ))}
      <span className="text-muted relative w-5 shrink-0 text-center select-none">
        {sign}
        {onComment && (
          <button
            type="button"
            tabIndex={sign || line.extra ? 0 : -1}
            aria-label={t(line.new ? 'review.commentOnLine' : 'review.commentOnOldLine', {
              line: line.new ?? line.old ?? 0,
            })}
            onClick={() => onComment(line)}
            className="bg-brand absolute top-px left-0 grid size-4.5 place-items-center rounded text-white opacity-0 group-hover:opacity-100 focus-visible:opacity-100"
          >
            <Plus className="size-3.5" />
          </button>
        )}
      </span>
      <span className="verbatim min-w-0 flex-1 pr-3">
        {cut(tokens, line.changed).map(({ text, className, changed }, index) => (
          <span key={index} className={clsx(className, changed && mark)}>
            <Visible code>{text}</Visible>
          </span>
        ))}
        {sign && line.crlf && <Ending>CRLF</Ending>}
        {line.noNewline && <Ending>{t('review.noNewline')}</Ending>}
      </span>
    </div>
  )
}

function Ending({ children }: { children: string }) {
  return <span className="text-muted ml-2 font-sans text-[10px] select-none">{children}</span>
}

/** Cuts the tokens where the changed part of the line starts and ends. */
function cut(tokens: Token[], range: Line['changed']): (Token & { changed?: boolean })[] {
  if (!range) return tokens
  let offset = 0
  return tokens.flatMap(({ text, className }) => {
    const [from, to] = range.map((position) => Math.max(0, position - offset))
    offset += text.length
    return [text.slice(0, from), text.slice(from, to), text.slice(to)]
      .map((part, index) => ({ text: part, className, changed: index === 1 }))
      .filter((token) => token.text)
  })
}
