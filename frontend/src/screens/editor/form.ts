import { t } from 'i18next'
import type { Project, Quest, Schemas } from '@/api/types'
import { withoutBlanks } from '@/ui/ListEditor'

export const RISKS = ['low', 'medium', 'high'] as const

type Editable = Exclude<keyof Schemas['NewQuest'], 'draft'>
export type Form = Required<Pick<Quest, Editable>>

export function blankForm(project: Project): Form {
  return {
    project: project.slug,
    title: '',
    goal: '',
    acceptance_criteria: [],
    constraints: [],
    verification: [],
    checks: project.checks,
    risk_level: 'medium',
    requires_write: true,
    harness: project.harness,
    model: '',
    compare: [],
    branch: '',
    include_uncommitted: false,
    network: [],
    depends_on: [],
    timeout_seconds: 0,
    token_budget: 0,
    priority: 2,
  }
}

/** Drops the empty rows that a list editor leaves behind. */
export function tidy<Fields extends object>(fields: Fields): Fields {
  const isTexts = (value: unknown): value is string[] => Array.isArray(value) && typeof value[0] === 'string'
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name, isTexts(value) ? withoutBlanks(value) : value]),
  ) as Fields
}

export const TEMPLATES = ['fix', 'test', 'review', 'explain'] as const

export function template(name: (typeof TEMPLATES)[number]): Partial<Form> {
  const writes = name === 'fix' || name === 'test'
  return {
    title: t(`template.${name}.title`),
    goal: t(`template.${name}.goal`),
    acceptance_criteria: t(`template.${name}.criteria`).split('\n'),
    requires_write: writes,
    risk_level: name === 'fix' ? 'medium' : 'low',
    ...(!writes && { checks: [] }),
  }
}
