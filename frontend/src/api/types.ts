import type { components, operations } from './schema'

export type Schemas = components['schemas']

export type Attempt = Schemas['Attempt']
export type Card = Schemas['Card']
export type ChangedFile = Schemas['ChangedFile']
export type Comment = Schemas['Comment']
export type Entry = Schemas['Entry']
export type Finding = Schemas['Finding']
export type Harness = Schemas['Harness']
export type Project = Schemas['Project']
export type Quest = Schemas['Quest']
export type Review = Schemas['Review']
export type Summary = Schemas['Summary']
export type TimelineItem = Schemas['TimelineItem']

export type Status = Quest['status']
export type Risk = Quest['risk_level']
export type Schedule = Omit<Schemas['Consent'], 'digest'>
export type Amendment = NonNullable<operations['getTerms']['parameters']['query']>
export type QuestFilter = NonNullable<operations['listQuests']['parameters']['query']>

/** The data of each type of event on the stream. */
export type News = Required<operations['followEvents']['responses'][200]['content']['text/event-stream']>
