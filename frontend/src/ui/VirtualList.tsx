import { useVirtualizer, type Virtualizer } from '@tanstack/react-virtual'
import clsx from 'clsx'
import {
  useCallback,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  type ComponentProps,
  type ReactNode,
  type Ref,
} from 'react'
import { useScroller } from '@/lib/hooks'

export type ListHandle = Virtualizer<HTMLDivElement, Element>

interface VirtualListProps<T> extends Omit<ComponentProps<'div'>, 'children' | 'ref'> {
  label: string
  items: readonly T[]
  /** Must keep its identity between renders, or every row is laid out again. */
  keyOf: (item: T) => string | number
  /** A first guess. Rows are measured once they are drawn. */
  heightOf: (item: T) => number
  overscan?: number
  /** It stands beside the page's main list, which takes the focus. */
  aside?: boolean
  handle?: Ref<ListHandle>
  /** Called when the last rows come into view. */
  onEnd?: () => void
  children: (item: T, index: number) => ReactNode
}

/** Draws only the rows in sight. */
export function VirtualList<T>({
  label,
  items,
  keyOf,
  heightOf,
  overscan = 10,
  aside,
  handle,
  onEnd,
  className,
  children,
  ...rest
}: VirtualListProps<T>) {
  const scroller = useScroller(!aside)
  const list = useVirtualizer({
    count: items.length,
    overscan,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => keyOf(items[index] as T), [items, keyOf]),
    estimateSize: (index) => heightOf(items[index] as T),
    useFlushSync: false,
  })
  useImperativeHandle(handle, () => list, [list])

  const rows = list.getVirtualItems()
  const atEnd = rows.at(-1)?.index === items.length - 1
  const reachEnd = useEffectEvent(() => onEnd?.())
  useEffect(() => {
    if (atEnd) reachEnd()
  }, [atEnd, items.length])

  return (
    <div
      ref={scroller}
      role="region"
      aria-label={label}
      tabIndex={0}
      className={clsx('min-h-0 flex-1 overflow-y-auto outline-none [overflow-anchor:none]', className)}
      {...rest}
    >
      <div className="relative" style={{ height: list.getTotalSize() }}>
        {rows.map(({ key, index, start }) => (
          // `top`, since a transform would unhinge the sticky headers inside a row.
          <div
            key={key}
            ref={list.measureElement}
            data-index={index}
            className="absolute inset-x-0"
            style={{ top: start }}
          >
            {children(items[index] as T, index)}
          </div>
        ))}
      </div>
    </div>
  )
}
