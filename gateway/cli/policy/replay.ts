import { z } from 'zod'
import { isFirm, judge } from '../../decide/enforcement.ts'
import { stepsOf } from '../../facts/pointer.ts'
import { replaceAt, textAt } from '../../json/text.ts'
import { isObject, valueAt } from '../../json/value.ts'
import type { Outcome, Reason } from '../../model/decision.ts'
import { messageOf } from '../../model/errors.ts'
import { POLICY } from '../../policy/operator/verdict.ts'
import type { OperatorPolicy } from '../../policy/operator-policy.ts'
import type { Rejudged } from './replay-runs.ts'

export interface Candidate {
  /** Absent when only the configuration is tried. */
  policy?: OperatorPolicy
  /** The paths in `input` that it may read. Unknown for a bundle, which may then read any. */
  reads?: string[][]
}

export interface Replay {
  decision_id: string
  timestamp?: string
  agent: string
  action: string
  was: Outcome
  would_be: Outcome
  /** The candidate's reasons, or else the old policy's that it drops. */
  reasons: Reason[]
  /** Why `would_be` may be wrong. Empty when it is certain. */
  uncertain: string[]
}

const reasonsSchema = z.array(z.object({ rule: z.string(), message: z.string(), source: z.string().optional() }))

export const recordSchema = z.object({
  decision_id: z.string(),
  timestamp: z.string().optional(),
  input: z.record(z.string(), z.unknown()),
  result: z.object({
    outcome: z.enum(['allow', 'deny', 'ask']),
    reasons: reasonsSchema,
    approval: z.unknown().optional(),
  }),
  masked: z.array(z.string()).default([]),
  erased: z.array(z.string()).default([]),
  cut: z.array(z.string()).default([]),
})

export type LoggedDecision = z.output<typeof recordSchema>

const KINDS: unknown[] = ['tool', 'resource', 'prompt', 'launch']
// What the log puts in place of sensitive text.
const MASK = '[masked:'

/** What the candidate and the configuration make of a past decision, or undefined if they had no say in it. */
export function replay(record: LoggedDecision, line: string, candidate: Candidate, now?: Rejudged): Replay | undefined {
  const { input, result } = record
  const isPolicy = ({ source, rule }: Reason): boolean => source === POLICY || rule === 'policy-error'
  const kept = result.reasons.filter((it) => !(candidate.policy && isPolicy(it)) && !now?.replaces(it))
  if (!KINDS.includes(input.kind) || kept.some(({ rule }) => isFirm(rule))) return undefined
  const was = result.outcome
  const { decision_id, timestamp } = record
  const known = { decision_id, timestamp, agent: String(valueAt(input, 'agent', 'id')), action: actionOf(input), was }
  const denials = [...(was === 'deny' ? kept : []), ...(now?.deny ?? [])]
  const unseen = now?.deny.some(({ rule }) => rule === 'argument-not-granted') ? [['arguments']] : []
  const doubts = (reads: string[][] | undefined): string[] =>
    hiddenReads(record, reads).map((pointer) => `${pointer} is masked in the log`)
  if (denials.length > 0) return { ...known, would_be: 'deny', reasons: denials, uncertain: doubts(unseen) }

  const { outcome, reasons: own } = evaluate(candidate.policy, inputOf(record, line, now))
  const asks = [...kept, ...(now?.ask ?? [])]
  const approved = was === 'allow' && result.approval !== undefined
  const would_be = outcome === 'deny' ? outcome : approved ? 'allow' : asks.length > 0 ? 'ask' : outcome
  const reasons = outcome === 'deny' ? own : [...own, ...asks]
  const uncertain = candidate.policy ? doubts(candidate.reads) : []
  if (was === 'deny' && would_be !== 'deny') uncertain.push(...unrecorded(record))
  return { ...known, would_be, reasons: reasons.length > 0 ? reasons : result.reasons, uncertain }
}

/** The logged input, with the labels that today's configuration gives, and with counts if the log has none. */
function inputOf({ input }: LoggedDecision, line: string, now: Rejudged | undefined): string {
  const logged = textAt(line, ['input']) ?? '{}'
  const labelled = replaceAt(logged, ['labels'], JSON.stringify(now?.labels ?? input.labels ?? []))
  return input.calls || !now?.calls ? labelled : replaceAt(labelled, ['calls'], JSON.stringify(now.calls))
}

function evaluate(policy: OperatorPolicy | undefined, input: string): { outcome: Outcome; reasons: Reason[] } {
  if (!policy) return { outcome: 'allow', reasons: [] }
  try {
    return judge(policy.evaluate(input))
  } catch (thrown) {
    return { outcome: 'deny', reasons: [{ rule: 'policy-error', message: messageOf(thrown) }] }
  }
}

/** A denial's record leaves out what else might have stopped the action. */
function unrecorded({ input, result }: LoggedDecision): string[] {
  if (result.reasons.some(({ rule }) => rule === 'policy-error')) return ['the stock rules were not recorded']
  const subagentWrite = valueAt(input, 'agent', 'depth') !== 0 && valueAt(input, 'tool', 'access') !== 'read'
  return input.kind === 'launch' || (input.kind === 'tool' && subagentWrite) ? ['a stock rule may still ask'] : []
}

/** Where the log differs from what the policy would see, among the places that the policy may read. */
function hiddenReads({ input, masked, erased, cut }: LoggedDecision, reads: string[][] = [[]]): string[] {
  const { arguments: _, ...rest } = input
  return [...new Set([...masked, ...erased, ...cut, ...maskedProse(rest, '/input')])].filter((pointer) => {
    const steps = stepsOf(pointer).slice(1)
    return reads.some((path) => path.slice(0, steps.length).every((step, i) => step === steps[i]))
  })
}

/** A record lists its masked arguments, but not a masked instruction, task or URI. */
function maskedProse(value: unknown, pointer: string): string[] {
  if (typeof value === 'string') return value.includes(MASK) ? [pointer] : []
  if (!isObject(value) && !Array.isArray(value)) return []
  return Object.entries(value).flatMap(([key, inner]) => maskedProse(inner, `${pointer}/${key}`))
}

function actionOf(input: LoggedDecision['input']): string {
  const part = (key: string): unknown => valueAt(input, String(input.kind), key)
  if (input.kind === 'launch') return `launch ${part('type') ?? part('agent')}`
  return `${part('server')}/${part('name') ?? part('uri')}`
}
