import type { Masker } from '../audit/masker.ts'
import { digestOf } from '../json/digest.ts'
import { stringifyExact } from '../json/exact.ts'
import { argumentsOf, nameOf } from '../model/action.ts'
import { agentPath } from '../model/chain.ts'
import { reason } from '../model/decision.ts'
import { type Approvals, type HeldAction, MAX_HOLDS } from '../runs/approvals.ts'
import type { RunState } from '../runs/run-state.ts'
import { denial, type Judgement } from './enforcement.ts'
import type { Question } from './question.ts'

/** A person cannot review more than this, and the store should not keep it. */
const MAX_SHOWN_ARGUMENTS = 32 * 1024

/** Settles an `ask` by what a person has said of this very action, and holds it for them if they have said nothing. */
export async function applyApproval(
  asked: Judgement,
  question: Question,
  state: RunState,
  { approvals, masker }: { approvals: Approvals; masker: Masker },
): Promise<Judgement> {
  const { caller, action } = question
  if (action.kind === 'tool' || action.kind === 'launch') {
    if (action.hostPrompts) return asked
    if (asked.reasons.every(({ rule }) => action.approvedRules?.includes(rule))) {
      const approval = { id: 'host-prompt', expires_at: Math.floor(state.now / 1000) }
      return { ...asked, outcome: 'allow', reasons: [], approval }
    }
  }
  const agent = JSON.stringify(agentPath(caller.principal.chain))
  const body = action.kind === 'launch' ? action.request : (argumentsOf(action)?.json ?? '{}')
  const request = {
    agent: digestOf(agent),
    action: digestOf(`[${agent},${JSON.stringify([action.kind, action.method, nameOf(action)])},${body}]`),
    rules: [...new Set(asked.reasons.map(({ rule }) => rule))],
  }
  const hold = await approvals.claim(state, request, () => describe(asked, question, state.now, masker))
  if (!hold) {
    const full = `An agent may have ${MAX_HOLDS.agent} approvals open, and a run ${MAX_HOLDS.run}. Wait until some are used or expire.`
    return denial(reason('limit-exceeded', full))
  }
  if (hold.status === 'denied') {
    return denial(reason('approval-denied', `A person denied this (${hold.id}). Do not try again, or in another way.`))
  }
  const approval = { id: hold.id, expires_at: Math.floor(hold.expiresAt / 1000) }
  return hold.status === 'approved' ? { ...asked, outcome: 'allow', reasons: [], approval } : { ...asked, approval }
}

function describe({ reasons }: Judgement, question: Question, now: number, masker: Masker): HeldAction {
  const { action, caller } = question
  const { user, run, instruction, chain } = caller.shown
  const shown =
    action.kind === 'launch'
      ? { ...masker.link(action.link), agent: undefined, exp: undefined, findings: question.inspection.findings }
      : question.inspection.masked
  const json = stringifyExact(shown) ?? ''
  const cut = `${json.slice(0, MAX_SHOWN_ARGUMENTS).toWellFormed()} … (${json.length - MAX_SHOWN_ARGUMENTS} more characters)`
  return {
    run_id: caller.runId,
    run,
    user,
    instruction,
    agent: agentPath(chain),
    type: chain.at(-1)?.type,
    task: chain.at(-1)?.task,
    action: masker.text(nameOf(action)),
    arguments: json.length > MAX_SHOWN_ARGUMENTS ? cut : shown,
    reasons: reasons.map((it) => ({ ...it, message: masker.text(it.message) })),
    requested_at: Math.floor(now / 1000),
  }
}
