import { z } from 'zod'
import type { Reason } from './decision.ts'
import type { Finding, FindingClass } from './finding.ts'
import type { Effect } from './grant.ts'
import { entriesFitting } from './pattern.ts'

/** A label that an agent holds, with the call whose result first brought it. */
export interface HeldLabel {
  label: string
  /** The id of the agent that made the call, which may be another than the holder. */
  agent: string
  /** Such as `crm/lookup`, masked. */
  call: string
  /** The id of the call's decision. */
  decision: string
}

/** A rule on what an agent may call once it holds every label of `after`. */
export interface Flow {
  after: string[]
  /** A call is limited if it fits one of these patterns, or has one of these effects. */
  tools?: string[]
  effects?: Effect[]
  action: 'block' | 'ask' | 'warn'
}

/** What becomes of each class of sensitive data in an upstream's answer. */
export type ResultActions = Partial<Record<FindingClass, 'allow' | 'observe' | 'redact' | 'block'>>

/** Every call of an agent reads all its labels. */
export const MAX_LABELS = 64

export const labelSchema = z
  .string()
  .regex(
    /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:/@-]{0,63}$/u,
    'expected a label of up to 64 letters, digits and _ . : / @ -',
  )

export const labelsSchema = z.array(labelSchema).max(MAX_LABELS, `expected at most ${MAX_LABELS} labels`)

/** `held`, with those of `more` that it lacks. It is the same array if it lacks none. */
export function joinLabels(held: readonly HeldLabel[], more: readonly HeldLabel[] = []): readonly HeldLabel[] {
  if (more.length === 0) return held
  const added = more.filter(({ label }, i) => ![...held, ...more.slice(0, i)].some((it) => it.label === label))
  return added.length > 0 ? [...held, ...added] : held
}

/** The labels of every entry of a `tools` map that fits one of a tool's names, added to `common`. */
export function labelsOf(
  tools: Record<string, { labels?: string[] }> | undefined,
  names: string[],
  common: string[] = [],
): string[] | undefined {
  const labels = new Set([...common, ...entriesFitting(tools, ...names).flatMap((it) => it.labels ?? [])])
  return labels.size > 0 ? [...labels] : undefined
}

/** What screening did, as the outcome record keeps it. */
export interface Screening {
  action: 'passed' | 'redacted' | 'withheld'
  /** With `passed`, what observe mode did not enforce, or what was only to be observed. */
  reasons?: Reason[]
  findings?: Finding[]
  /** The labels that the answer itself brought. */
  labels?: string[]
}
