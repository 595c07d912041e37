import type { Masker } from '../audit/masker.ts'
import { digestOf } from '../json/digest.ts'
import { argumentsOf, nameOf } from '../model/action.ts'
import { agentPath, chainExpiry } from '../model/chain.ts'
import { type Decision, reason } from '../model/decision.ts'
import { isLarge, offload } from '../model/offload.ts'
import { type Approvals, MAX_HOLDS } from '../runs/approvals.ts'
import type { RunState } from '../runs/run-state.ts'
import { denial, type Judgement } from './enforcement.ts'
import { describeHeld } from './held-action.ts'
import type { Question } from './question.ts'
import type { Recorder } from './recorder.ts'

interface Parts {
  approvals: Approvals
  masker: Masker
  recorder: Recorder
}

/** Settles an `ask` by what a person has said of this very action, and holds it for them if they have said nothing. */
export async function applyApproval(
  asked: Judgement,
  question: Question,
  state: RunState,
  { approvals, masker }: Parts,
): Promise<Judgement> {
  const { caller, action } = question
  if (action.kind === 'tool' || action.kind === 'launch') {
    if (action.hostPrompts) return asked
    if (asked.reasons.every(({ rule }) => action.approvedRules?.includes(rule))) {
      const approval = { id: 'host-prompt', expires_at: Math.floor(state.now / 1000) }
      return { ...asked, outcome: 'allow', reasons: [], approval }
    }
  }
  const path = agentPath(caller.principal.chain)
  const parent = path.slice(0, -1)
  const body = action.kind === 'launch' ? action.request : (argumentsOf(action)?.json ?? '{}')
  const what = `${JSON.stringify([action.kind, action.method, nameOf(action)])},${body}`
  const request = {
    agent: digestOf(JSON.stringify(path)),
    action: await digest(`[${JSON.stringify(path)},${what}]`),
    siblingAction: await digest(`[${JSON.stringify(parent)},${what}]`),
    asker: { id: path.at(-1) ?? '', exp: chainExpiry(caller.principal.chain) },
    parent,
    rules: [...new Set(asked.reasons.map(({ rule }) => rule))],
    use: question.id,
  }
  const describe = (room: number) => describeHeld(question, asked.reasons, masker, state.now, room)
  const { hold, opened } = (await approvals.claim(caller.runId, state, request, describe)) ?? {}
  question.hold = { opened, used: hold?.status === 'approved', rules: request.rules }
  if (!hold) {
    const full = `An agent may have ${MAX_HOLDS.agent} approvals open, and a run ${MAX_HOLDS.run}. Wait until some are used or expire.`
    return denial(reason('limit-exceeded', full))
  }
  if (hold.status === 'denied') {
    const said = hold.reason ? ` They said: "${hold.reason}"` : ''
    const message = `A person denied this (${hold.id}).${said} Do not try again, or in another way.`
    return denial(reason('approval-denied', message))
  }
  const approval = { id: hold.id, expires_at: Math.floor(hold.expiresAt / 1000) }
  return hold.status === 'approved' ? { ...asked, outcome: 'allow', reasons: [], approval } : { ...asked, approval }
}

/** Tells observers of an approval that this call opened, and gives back one that it took and may not use. */
export function afterDecision(
  { id, caller, hold }: Question,
  decision: Decision,
  { approvals, recorder }: Parts,
): void {
  if (hold?.opened && hold.opened.id === decision.approval?.id) recorder.approvalChanged('requested', hold.opened)
  // A commit that timed out may have been applied all the same.
  if (hold?.used && decision.outcome !== 'allow') approvals.giveBack(caller.runId, id)
}

function digest(json: string): string | Promise<string> {
  return isLarge(json) ? offload<typeof digestOf>('json/digest.js', 'digestOf', json) : digestOf(json)
}
