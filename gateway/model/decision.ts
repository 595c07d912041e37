import type { Confinement } from './confinement.ts'
import type { Rule } from './rules.ts'

export interface Reason {
  /** A stock rule, or one named by the operator's Rego. */
  rule: string
  /** A sentence for the model: why, and what to do instead. */
  message: string
  /** What imposed the limit, such as `chain[1].grant`, `agents.Explore.grant`, `narrowing n1` or `policy`. */
  source?: string
  /** For a question: the narrowing that a yes lifts. */
  lifts?: string
  /** For a question: the tool that a yes allows to the run's sub-agents from then on. */
  allows?: string
  /** For a warning: the call goes ahead only in a sandbox that holds it to this. */
  confinement?: Confinement
}

export type Outcome = 'allow' | 'deny' | 'ask'

export interface Decision {
  id: string
  outcome: Outcome
  reasons: Reason[]
  warnings: Reason[]
  /** With `ask`: what a person must approve. With `allow`: the approval that let the action through. */
  approval?: { id: string; expires_at: number }
}

/** What one policy module says of an action. */
export interface Verdict {
  deny: Reason[]
  ask: Reason[]
  warn: Reason[]
}

export function reason(rule: Rule, message: string): Reason {
  return { rule, message }
}

/** Allowed, or asked with no approval pending, which leaves it to a host's own prompt. */
export function goesAhead({ outcome, approval }: Pick<Decision, 'outcome' | 'approval'>): boolean {
  return outcome === 'allow' || (outcome === 'ask' && !approval)
}

/** The text that a refused agent reads. */
export function explain({ outcome, reasons, approval }: Decision): string {
  const why = reasons.map(({ rule, message }) => `${message} [${rule}]`).join(' ')
  if (outcome !== 'ask' || !approval) return `Refused by Remit: ${why}`
  const next = `Nothing was done. Report that approval ${approval.id} is pending`
  return `Held by Remit: ${why} ${next}; once a person grants it, repeat exactly this call.`
}
