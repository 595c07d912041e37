import type { HookAnswer } from '../../hosts/event.ts'
import { type Decision, explain, type Reason } from '../../model/decision.ts'

export function answerOf(decision: Decision): HookAnswer {
  const { outcome, warnings, reasons, approval } = decision
  if (outcome === 'allow') return warnings.length > 0 ? { tellAgent: `Warning from Remit: ${listed(warnings)}` } : {}
  return outcome === 'ask' && !approval ? question(reasons) : { refuse: explain(decision) }
}

export function question(reasons: Reason[]): HookAnswer {
  return { ask: `Remit asks: ${listed(reasons)}` }
}

function listed(reasons: Reason[]): string {
  return reasons.map(({ rule, message }) => `${message} [${rule}]`).join(' ')
}
