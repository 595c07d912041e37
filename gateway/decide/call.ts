import type { CallOutcome } from '../audit/records.ts'
import type { ListItem } from '../model/action.ts'
import { nameOf } from '../model/action.ts'
import type { Decision } from '../model/decision.ts'
import type { Screening } from '../model/labels.ts'
import type { Approvals } from '../runs/approvals.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Policies } from './policies.ts'
import type { Question } from './question.ts'
import type { Recorder } from './recorder.ts'
import type { AnsweredCall } from './screening.ts'

/** What became of a call that was allowed. */
export interface Result {
  outcome: CallOutcome
  /** Why the gateway, and not the upstream, had to answer. */
  error?: string
  screening?: Screening
}

/** An action that has been decided and recorded. If it is allowed, whatever comes back passes through here. */
export class Call {
  readonly decision: Decision
  readonly #question: Question
  /** It is present only if the call is allowed. */
  readonly #state: RunState | undefined
  readonly #parts: { policies: Policies; recorder: Recorder; approvals: Approvals }
  readonly #startedAt = performance.now()

  constructor(
    decision: Decision,
    question: Question,
    state: RunState | undefined,
    parts: { policies: Policies; recorder: Recorder; approvals: Approvals },
  ) {
    this.decision = decision
    this.#question = question
    this.#state = this.allowed ? state : undefined
    this.#parts = parts
  }

  get allowed(): boolean {
    return this.decision.outcome === 'allow'
  }

  /** The rules for which it used a person's approval, which its decision does not repeat. */
  get approvedRules(): string[] | undefined {
    const { hold } = this.#question
    return hold?.used ? hold.rules : undefined
  }

  /** The sub-agent that an allowed launch admitted. */
  get launched(): { number: number; renewed: boolean } | undefined {
    const link = this.#question.action.kind === 'launch' ? this.#state?.links.at(-1) : undefined
    return link && { number: link.number, renewed: link.admission !== undefined }
  }

  /** What screening needs to know of it. Undefined for a request whose answer holds no data, such as a list. */
  get answered(): AnsweredCall | undefined {
    const { action, caller } = this.#question
    if (!this.#state || (action.kind !== 'tool' && action.kind !== 'resource' && action.kind !== 'prompt'))
      return undefined
    return {
      caller,
      decision: this.decision.id,
      name: nameOf(action),
      outputSchema: action.kind === 'tool' ? action.outputSchema : undefined,
      input: this.#parts.policies.judgeResult && this.#question.policyInputs(this.#state).at(-1),
    }
  }

  /** Says which items of a list the caller is shown. Throws if a policy fails. */
  visible(items: readonly ListItem[]): boolean[] {
    return this.#state ? this.#parts.policies.visible(this.#question, this.#state, items) : items.map(() => false)
  }

  /** As `visible`, for a list that is long or a policy that is slow. */
  async visibleInTurn(items: readonly ListItem[]): Promise<boolean[]> {
    const { policies } = this.#parts
    return this.#state ? policies.visibleInTurn(this.#question, this.#state, items) : items.map(() => false)
  }

  /** Records the outcome. A stream that is resumed carries the answer to an earlier decision, which it names. */
  settle({ outcome, error, screening }: Result, decisionId: string = this.decision.id): void {
    const { kind, server } = this.#question.action
    const duration_ms = Math.round((performance.now() - this.#startedAt) * 10) / 10
    this.#parts.recorder.outcome({
      record: { outcome_of: decisionId, outcome, duration_ms, error, screening },
      kind,
      server,
    })
  }

  /** For a call that was allowed after its caller had left. Nothing is forwarded, so its approval can be used again. */
  abandon(): void {
    const { id, caller, hold } = this.#question
    this.settle({ outcome: 'cancelled' })
    if (hold?.used) this.#parts.approvals.giveBack(caller.runId, id)
  }
}
