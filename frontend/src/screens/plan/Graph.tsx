import { graphlib, layout } from '@dagrejs/dagre'
import { t } from 'i18next'
import { useMemo } from 'react'
import type { Summary } from '@/api/types'
import { href } from '@/lib/route'
import { StatusIcon } from '@/ui/Status'
import { Visible } from '@/ui/Text'

const NODE = { width: 190, height: 76 }

interface Point {
  x: number
  y: number
}

function arrange(quests: Summary[]) {
  const graph = new graphlib.Graph().setGraph({ rankdir: 'LR', ranksep: 36, nodesep: 16, marginx: 20, marginy: 24 })
  for (const { id } of quests) graph.setNode(String(id), { ...NODE })
  for (const { id, depends_on = [] } of quests) {
    for (const before of depends_on.map(String)) if (graph.hasNode(before)) graph.setEdge(before, String(id), {})
  }
  layout(graph)
  const centre = (id: string | number) => graph.node(String(id)) as Point
  const arrows = graph.edges().map((edge) => {
    const [from, to] = [centre(edge.v), centre(edge.w)]
    const bends = (graph.edge(edge) as { points: Point[] }).points.slice(2, -2)
    return curve([{ x: from.x + NODE.width / 2, y: from.y }, ...bends, { x: to.x - NODE.width / 2 - 2, y: to.y }])
  })
  const { width, height } = graph.graph() as { width: number; height: number }
  return { width, height, centre, arrows }
}

function curve(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1]
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`
    })
    .join('')
}

/** Quests from left to right, each after its prerequisites. */
export function Graph({ quests }: { quests: Summary[] }) {
  const { width, height, centre, arrows } = useMemo(() => arrange(quests), [quests])
  return (
    <figure
      aria-label={t('plan.graph')}
      className="card bg-sunken overflow-auto bg-[radial-gradient(var(--color-edge)_1px,transparent_0)] bg-size-[16px_16px]"
    >
      <div className="relative mx-auto" style={{ width, height }}>
        <svg aria-hidden width={width} height={height} className="stroke-muted absolute fill-none">
          <marker id="arrow" markerWidth="8" markerHeight="8" refX="5" refY="4" orient="auto">
            <path d="M1 1l4 3-4 3" />
          </marker>
          {arrows.map((path) => (
            <path key={path} d={path} markerEnd="url(#arrow)" />
          ))}
        </svg>
        {quests.map(({ id, title, status }) => (
          <a
            key={id}
            href={href(`/quests/${id}`)}
            style={{ ...NODE, left: centre(id).x, top: centre(id).y }}
            className="card bg-raised border-edge shadow-control hover:border-accent absolute -translate-1/2 px-2.5 py-2"
          >
            <span className="text-muted flex items-center gap-1.5 text-xs">
              <StatusIcon status={status} />#{id} · {t(`status.${status}`)}
            </span>
            <span className="mt-0.5 line-clamp-2 font-medium wrap-anywhere">
              <Visible>{title}</Visible>
            </span>
          </a>
        ))}
      </div>
    </figure>
  )
}
