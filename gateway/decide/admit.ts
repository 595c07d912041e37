// The first phase of a call: Rego judges it, it takes what it needs from its run, and it is recorded.

import { randomUUID } from 'node:crypto'
import type { Masker } from '../audit/masker.ts'
import type { Caller } from '../caller/caller.ts'
import type { Action, UnreadAction } from '../model/action.ts'
import { type Decision, goesAhead, type Reason, type Verdict } from '../model/decision.ts'
import { messageOf } from '../model/errors.ts'
import { ENDED_RULES } from '../model/rules.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { StockVerdict } from '../policy/stock.ts'
import type { Approvals } from '../runs/approvals.ts'
import { HOLD_FIELDS } from '../runs/holds.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Runs } from '../runs/runs.ts'
import { refusalAfterWait } from './after-wait.ts'
import { afterDecision, applyApproval } from './approval.ts'
import { Call } from './call.ts'
import { combine, denial, type Judgement, judge } from './enforcement.ts'
import { faultReason } from './faults.ts'
import { countCall, moveLabels, movesLabels } from './labelling.ts'
import type { Policies } from './policies.ts'
import { Question } from './question.ts'
import type { Judged, Recorder } from './recorder.ts'

/** The parts of a snapshot that deciding needs. */
export interface Deciding {
  policies: Policies
  runs: Runs
  approvals: Approvals
  masker: Masker
  recorder: Recorder
  clock: Clock
  log: Logger
}

/** What the policies say of one possible caller, and the state of its run that they saw. */
interface CallerVerdict {
  question: Question
  verdict: StockVerdict
  state: RunState
}

const ALLOW: Judgement = { outcome: 'allow', reasons: [], warnings: [] }

/** Decides an action and records it. Never throws: a fault is a denial. */
export async function admit(now: Deciding, caller: Caller, action: Action): Promise<Call> {
  const question = new Question(caller, action, now.masker)
  const elsewhere: CallerVerdict[] = []
  let judged: Judged & { waited?: boolean }
  try {
    const examined = now.recorder.examine(action, () => now.policies.reads(caller))
    question.examined = examined instanceof Promise ? await examined : examined
    if (caller.alternatives.length > 0) await chargeOtherRuns(now, question, elsewhere)
    judged =
      action.kind === 'session'
        ? stateless(now, ALLOW)
        : await now.runs.transact(
            question.caller,
            (state) => judgeAndTake(now, question, state, elsewhere),
            now.policies.moreFields,
          )
  } catch (error) {
    judged = stateless(now, denial(fault(now, error)))
  }
  if (judged.waited && action.kind !== 'launch' && goesAhead(judged.judgement))
    judged = await afterWait(now, question, judged)
  judged.examined = question.examined
  let decision = record(now, caller, action, judged, question.id)
  if (now.recorder.pending && action.kind !== 'control') decision = await onceWritten(now, decision)
  // If the record could not be written, the call is refused. Give back the budget and the approval that it took.
  if (decision.outcome !== judged.judgement.outcome) await giveBack(now, judged.state)
  if (!goesAhead(decision)) for (const state of oneForEachRun(elsewhere)) await giveBack(now, state)
  afterDecision(question, decision, now)
  return new Call(decision, question, judged.state, now)
}

/** Records what a door refuses by itself, such as a bad token or a malformed request. */
export async function refuse(
  now: Deciding,
  caller: Caller | undefined,
  action: Action | UnreadAction,
  why: Reason,
): Promise<Decision> {
  const examined = await Promise.resolve(now.recorder.examine(action, () => [])).catch(() => undefined)
  return record(now, caller, action, { ...stateless(now, denial(why)), examined })
}

/** What a person would be asked about an action, if anything. It takes nothing and logs nothing. Throws on a fault. */
export async function preview(now: Deciding, caller: Caller, action: Action): Promise<Reason[]> {
  const { runs, masker, policies } = now
  const question = new Question(caller, action, masker)
  question.examined = await now.recorder.examine(action, () => [])
  const ask = (it: Question): Promise<Verdict> =>
    runs.transact(it.caller, (state) => policies.verdict(it, state), policies.moreFields)
  const verdict = combine(await ask(question), await Promise.all(question.alternatives().map(ask)))
  const { outcome, reasons } = judge(verdict, policies.enforces)
  return outcome === 'ask' ? reasons.map((it) => ({ ...it, message: masker.text(it.message) })) : []
}

/** Why a caller that has a stream open may no longer listen, if it may not. Throws on a fault. */
export function recheck(
  { runs, masker, policies }: Deciding,
  caller: Caller,
): Promise<{ reasons: Reason[]; state: RunState }> {
  return runs.transact(caller, (state) => {
    // A renewal extends the delegation for the streams that an earlier token opened.
    const question = new Question(
      caller.as({ ...caller.principal, chain: state.renewedChain }),
      { kind: 'list' },
      masker,
    )
    return { reasons: judge(policies.stockVerdict(question, state), policies.enforces).reasons, state }
  })
}

/** Why a caller's delegation is over, if it is. A host token stands for many runs, and so is never over. */
export async function whyEnded(now: Deciding, caller: Caller): Promise<Reason | undefined> {
  if (caller.principal.host) return undefined
  // On a fault the request goes on, to be refused by its own decision.
  const standing = await recheck(now, caller).catch(() => undefined)
  return standing?.reasons.find(({ rule }) => ENDED_RULES.has(rule))
}

/** Judges the action on one reading of its run, and stages what it takes. It runs again if that reading goes stale. */
async function judgeAndTake(
  now: Deciding,
  question: Question,
  state: RunState,
  elsewhere: CallerVerdict[],
): Promise<Judged & { waited?: boolean }> {
  const { policies, masker } = now
  const { caller, action, admits } = question
  if (action.kind === 'control') {
    state.touch(caller.shown)
    return stateless(now, ALLOW)
  }
  const inRun = question.alternatives().filter((it) => it.caller.runId === caller.runId)
  const here = inRun.length > 0 ? await verdictsIn(now, state, inRun) : []
  const others = [...here, ...elsewhere].map((it) => it.verdict)
  const first = policies.verdict(question, state)
  let verdict = combine(first instanceof Promise ? await first : first, others)
  if (verdict.ask.length > 0 && judge(verdict, policies.enforces).outcome === 'ask') {
    await state.load(HOLD_FIELDS)
    verdict = combine(await policies.verdict(question, state), others)
  }
  const bundles = policies.revisions()
  let judgement = judge(verdict, policies.enforces)
  const strict = judge(verdict)
  const unenforced = judgement.outcome === 'allow' && strict.outcome !== 'allow' ? strict : undefined
  if (judgement.outcome === 'ask') judgement = await applyApproval(judgement, question, state, now)
  if (judgement.approval && judgement.outcome === 'allow') state.noteYes(verdict.ask)
  // A refused token counts too, or an ended run could be forgotten while that token is still good.
  if (admits && (state.known || judgement.outcome !== 'deny')) state.touch(caller.shown)
  if (admits && goesAhead(judgement)) {
    state.admit((link) => masker.link(link))
    charge(now, [{ question, verdict, state }, ...here])
    countCall(action, state)
    if (here.length > 0 || movesLabels(action, state)) await label(now, [{ question, state }, ...here])
  }
  return {
    judgement,
    unenforced,
    observed: verdict.observe,
    state,
    bundles,
    now: state.now,
    waited: first instanceof Promise,
  }
}

/** Refuses a call after all if it has become forbidden while it waited, and gives back what it took. */
async function afterWait(now: Deciding, question: Question, judged: Judged): Promise<Judged> {
  const refusal = await refusalAfterWait(now, question, judged.state).catch((error) => fault(now, error))
  if (!refusal) return judged
  await giveBack(now, judged.state)
  return { ...judged, judgement: denial(refusal), state: undefined }
}

/**
 * A call on a host token may be any of several sessions'. One commit cannot span their runs, so the others are charged
 * first. Each verdict goes into `verdicts` as it is committed, so that `admit` can give it back even after a fault.
 */
async function chargeOtherRuns(now: Deciding, question: Question, verdicts: CallerVerdict[]): Promise<void> {
  const alternatives = question.alternatives()
  const byRun = new Map(alternatives.map(({ caller }) => [caller.runId, caller]))
  byRun.delete(question.caller.runId)
  for (const [runId, caller] of byRun) {
    const inRun = alternatives.filter((it) => it.caller.runId === runId)
    const work = async (state: RunState): Promise<CallerVerdict[]> => {
      const found = await verdictsIn(now, state, inRun)
      if (found.some(({ verdict }) => judge(verdict, now.policies.enforces).outcome === 'deny')) return found
      charge(now, found)
      await label(now, found)
      return found
    }
    verdicts.push(...(await now.runs.transact(caller, work, now.policies.moreFields)))
  }
}

/** Asks about other callers of one run, in the transaction of `state`, so that a shared budget is charged once. */
async function verdictsIn({ policies }: Deciding, state: RunState, questions: Question[]): Promise<CallerVerdict[]> {
  const verdicts: CallerVerdict[] = []
  for (const question of questions) {
    const own = await state.alongside(question.caller)
    verdicts.push({ question, verdict: await policies.verdict(question, own), state: own })
  }
  await state.load()
  return verdicts
}

function charge({ policies }: Deciding, verdicts: CallerVerdict[]): void {
  for (const { verdict, state } of verdicts) {
    for (const { counter, max } of verdict.charges)
      state.charge(counter, policies.enforces('budget-spent') ? max : undefined)
  }
}

async function label({ masker }: Deciding, verdicts: Omit<CallerVerdict, 'verdict'>[]): Promise<void> {
  for (const { question, state } of verdicts) await moveLabels(question, state, (text) => masker.text(text))
}

function oneForEachRun(verdicts: CallerVerdict[]): Iterable<RunState> {
  return new Map(verdicts.map(({ state }) => [state.draft, state])).values()
}

async function giveBack(now: Deciding, state: RunState | undefined): Promise<void> {
  await state?.draft.undo(state.keepUntil).catch((error: unknown) => fault(now, error))
}

/** A judgement that did not depend on the run. */
function stateless({ policies, clock }: Deciding, judgement: Judgement): Judged {
  return { judgement, bundles: policies.revisions(), now: clock() }
}

/** Every decision leaves through here. */
function record(
  now: Deciding,
  caller: Caller | undefined,
  action: Action | UnreadAction,
  judged: Judged,
  id: string = randomUUID(),
): Decision {
  try {
    return now.recorder.decision(id, caller, action, judged)
  } catch (error) {
    return { id, ...denial(faultReason(error)) }
  }
}

async function onceWritten({ recorder }: Deciding, decision: Decision): Promise<Decision> {
  try {
    await recorder.pending
    return decision
  } catch (error) {
    return { id: decision.id, ...denial(faultReason(error)) }
  }
}

function fault({ log, masker }: Deciding, error: unknown): Reason {
  const why = faultReason(error)
  log.error({ rule: why.rule, error: masker.text(messageOf(error)) }, 'refused on a fault')
  return why
}
