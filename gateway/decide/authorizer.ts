import { randomUUID } from 'node:crypto'
import type { DecisionLog } from '../audit/decision-log.ts'
import type { Inspection, Masker } from '../audit/masker.ts'
import type { Action, ListItem, UnreadAction } from '../model/action.ts'
import type { Chain, Principal } from '../model/chain.ts'
import { type Decision, goesAhead, type Reason, type Verdict } from '../model/decision.ts'
import { messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { Approvals } from '../runs/approvals.ts'
import { fields } from '../runs/records.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Runs } from '../runs/runs.ts'
import { combine, denial, judge } from './enforcement.ts'
import { faultReason } from './faults.ts'
import { applyApproval } from './holding.ts'
import type { Policies } from './policies.ts'
import { Question } from './question.ts'
import { type Conclusion, Recorder } from './recorder.ts'

export interface AuthorizerParts {
  policies: Policies
  runs: Runs
  approvals: Approvals
  masker: Masker
  decisionLog: DecisionLog
  clock: Clock
  log: Logger
}

export interface Ruling {
  decision: Decision
  /** Which items of a list the caller is shown. Throws if a policy fails. */
  visible(items: readonly ListItem[]): boolean[]
  /** For an allowed launch. */
  launched?: { number: number; renewed: boolean }
}

type Settled = Pick<Conclusion, 'judgement' | 'unenforced' | 'observed' | 'state'> &
  Partial<Pick<Conclusion, 'bundles'>>

const ALLOWED: Settled = { judgement: { outcome: 'allow', reasons: [], warnings: [] } }

/** The one place where an action is decided and logged. Nothing here throws: a fault is a denial. */
export class Authorizer {
  readonly #parts: AuthorizerParts
  readonly #recorder: Recorder

  constructor(parts: AuthorizerParts) {
    this.#parts = parts
    this.#recorder = new Recorder(parts.decisionLog, parts.masker)
  }

  async decide(principal: Principal, action: Action): Promise<Ruling> {
    const { runs, masker, policies } = this.#parts
    const question = new Question(principal, action, masker)
    let settled: Settled
    try {
      const rivals = principal.rivals ? await this.#rivalVerdicts(question) : []
      if (action.kind === 'session') settled = ALLOWED
      else settled = await runs.transact(principal, question.chain, (state) => this.#settle(question, state, rivals))
    } catch (error) {
      settled = { judgement: denial(this.#fault(error)) }
    }
    const { state, judgement } = settled
    const decision = this.#conclude(principal, action, settled, question.inspection)
    // The log refused what had been committed, and a refusal takes nothing.
    if (decision.outcome !== judgement.outcome) await state?.draft.undo(state.keepUntil).catch((it) => this.#fault(it))
    const allowed = decision.outcome === 'allow' ? state : undefined
    const launched = action.kind === 'launch' ? allowed?.links.at(-1) : undefined
    return {
      decision,
      visible: (items) => (allowed ? policies.visible(question, allowed, items) : items.map(() => false)),
      launched: launched && { number: launched.number, renewed: launched.admission !== undefined },
    }
  }

  /** What a person would be asked about an action, if anything. It takes nothing and logs nothing. Throws on a fault. */
  async foresee(principal: Principal, action: Action): Promise<Reason[]> {
    const { masker, policies } = this.#parts
    const question = new Question(principal, action, masker)
    const verdict = combine(await this.#verdict(question), await this.#rivalVerdicts(question))
    const { outcome, reasons } = judge(verdict, policies.enforces)
    return outcome === 'ask' ? reasons.map((it) => ({ ...it, message: masker.text(it.message) })) : []
  }

  /** For what a door refuses by itself, such as a bad token or a malformed request. */
  refuse(principal: Principal | undefined, action: Action | UnreadAction, reason: Reason): Decision {
    return this.#conclude(principal, action, { judgement: denial(reason) })
  }

  /** Why a delegation that has a stream open no longer stands. Throws on a fault. */
  lapses(principal: Principal): Promise<Reason[]> {
    const { runs, masker, policies } = this.#parts
    return runs.transact(principal, principal.chain, (state) => {
      // A renewal extends the delegation for the streams that an earlier token opened.
      const chain = state.links.map(({ link, admission }) => ({
        ...link,
        exp: Math.max(link.exp, admission?.exp ?? 0),
      }))
      const question = new Question({ ...principal, chain: chain as Chain }, { kind: 'list' }, masker)
      return judge(policies.verdict(question, state), policies.enforces).reasons
    })
  }

  #verdict(question: Question): Promise<Verdict> {
    const { runs, policies } = this.#parts
    return runs.transact(question.principal, question.chain, (state) => policies.verdict(question, state))
  }

  #rivalVerdicts({ principal: { rivals = [] }, action }: Question): Promise<Verdict[]> {
    if (action.kind === 'session' || action.kind === 'control') return Promise.resolve([])
    return Promise.all(rivals.map((rival) => this.#verdict(new Question(rival, action, this.#parts.masker, false))))
  }

  /** Judges the action on one snapshot, and stages what it takes. Runs again if the snapshot goes stale. */
  async #settle(question: Question, state: RunState, rivals: Verdict[]): Promise<Settled> {
    const { policies, masker } = this.#parts
    const shown = masker.principal(question.principal)
    if (question.action.kind === 'control') {
      state.touch(shown)
      return ALLOWED
    }
    let verdict = combine(policies.verdict(question, state), rivals)
    if (verdict.ask.length > 0 && judge(verdict, policies.enforces).outcome === 'ask') {
      await state.load([fields.holds])
      verdict = combine(policies.verdict(question, state), rivals)
    }
    const bundles = policies.revisions()
    let judgement = judge(verdict, policies.enforces)
    const strict = judge(verdict)
    const unenforced = judgement.outcome === 'allow' && strict.outcome !== 'allow' ? strict : undefined
    if (judgement.outcome === 'ask') judgement = await applyApproval(judgement, question, state, this.#parts)
    // A refused token counts too, or an ended run could be forgotten while that token is still good.
    if (question.admits && (state.known || judgement.outcome !== 'deny')) state.touch(shown)
    if (goesAhead(judgement) && question.admits) {
      state.admit((link) => masker.link(link))
      for (const { counter, max } of verdict.charges)
        state.charge(counter, policies.enforces('budget-spent') ? max : undefined)
    }
    return { judgement, unenforced, observed: verdict.observe, state, bundles }
  }

  /** Every decision leaves through here. */
  #conclude(
    principal: Principal | undefined,
    action: Conclusion['action'],
    settled: Settled,
    inspection?: Inspection,
  ): Decision {
    const id = randomUUID()
    try {
      const { judgement, unenforced, observed, state, bundles = this.#parts.policies.revisions() } = settled
      const now = state?.now ?? this.#parts.clock()
      return this.#recorder.record(id, {
        principal,
        action,
        judgement,
        unenforced,
        observed,
        state,
        inspection,
        bundles,
        now,
      })
    } catch (error) {
      return { id, ...denial(faultReason(error)) }
    }
  }

  #fault(error: unknown): Reason {
    const fault = faultReason(error)
    this.#parts.log.error({ rule: fault.rule, error: this.#parts.masker.text(messageOf(error)) }, 'refused on a fault')
    return fault
  }
}
