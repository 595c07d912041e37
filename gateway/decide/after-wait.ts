// A call may wait seconds for a policy that runs in a worker. Its agent may be ended or narrowed meanwhile.
import type { Reason } from '../model/decision.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Deciding } from './admit.ts'
import { Question } from './question.ts'

/** Why the stock policy now refuses a call that it allowed on `judged`, if it does. Throws on a fault. */
export async function refusalAfterWait(
  now: Pick<Deciding, 'runs' | 'policies' | 'masker'>,
  question: Question,
  judged: RunState | undefined,
): Promise<Reason | undefined> {
  const { runs, policies, masker } = now
  const state = await runs.transact(question.caller, (it) => it, policies.moreFields)
  const unchanged = limitsOf(question, state) === (judged && limitsOf(question, judged))
  // Under the same limits its arguments pass as before, and they may be costly. Only its delegation can have ended.
  const asked = unchanged && question.admits ? new Question(question.caller, { kind: 'list' }, masker) : question
  const { deny } = await policies.serveStock(asked, state)
  // The call has been charged, so the budget that it used up does not count against it.
  const refusal = deny.find(({ rule }) => rule !== 'budget-spent' && policies.enforces(rule))
  return refusal || unchanged ? refusal : refusalAfterWait(now, question, state)
}

function limitsOf(question: Question, state: RunState): string {
  const { run, labels } = question.stockFacts(state)
  return JSON.stringify([run.narrowings, labels])
}
