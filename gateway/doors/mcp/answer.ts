import type { ServerResponse } from 'node:http'
import type { DecisionLog } from '../../audit/decision-log.ts'
import type { CallOutcome } from '../../audit/records.ts'
import { explain, type Reason } from '../../model/decision.ts'
import type { Handle, StreamEvent } from '../../upstream/upstream.ts'
import type { Call } from './call.ts'
import { Downstream, type SendLimits } from './downstream.ts'
import type { Awaited } from './ownership.ts'
import { failureStatus, mayHaveRun } from './rejection.ts'
import { errorText, REFUSED, UPSTREAM_FAILED } from './render.ts'

export interface AnswerParts {
  decisionLog: DecisionLog
  limits: SendLimits
}

export interface AnswerEvents {
  /** The client has left before it was answered. */
  deserted(): void
  given(outcome: CallOutcome | undefined): void
}

/** The one answer that a forwarded request gets, and its record in the log. */
export class Answer {
  readonly client: Downstream
  /** Resolves when it has been given, and has left or been lost. */
  readonly over: Promise<void>
  given = false
  readonly #call: Call
  readonly #awaited: Awaited | undefined
  readonly #log: DecisionLog
  readonly #events: AnswerEvents
  readonly #startedAt = performance.now()
  #resolve!: () => void

  constructor(
    call: Call,
    awaited: Awaited | undefined,
    to: { response: ServerResponse; flow: Handle['flow'] },
    { decisionLog, limits }: AnswerParts,
    events: AnswerEvents,
  ) {
    this.#call = call
    this.#awaited = awaited
    this.#log = decisionLog
    this.#events = events
    this.over = new Promise((resolve) => {
      this.#resolve = resolve
    })
    this.client = new Downstream(to.response, limits, to.flow, () => (this.given ? this.#resolve() : events.deserted()))
  }

  give(status: number, last?: StreamEvent, outcome?: CallOutcome, error?: string): void {
    if (this.given) return
    this.given = true
    const awaited = this.#awaited
    if (awaited && outcome) {
      const duration_ms = Math.round((performance.now() - this.#startedAt) * 10) / 10
      this.#log.tryWrite({ outcome_of: awaited.decision, outcome, duration_ms, error })
      awaited.abandoned = outcome === 'cancelled' || outcome === 'failed'
    }
    // A client that resumes a stream reads nothing but events, and would wait for ever on an error status.
    if (awaited && last && this.#call.exchange.verb === 'GET') this.client.startStream()
    this.client.end(status, last)
    this.#events.given(outcome)
    if (this.client.closed) this.#resolve()
  }

  /** `why` follows the upstream's name in a sentence. */
  fail(why: string): void {
    this.#error(UPSTREAM_FAILED, `Upstream ${this.#call.upstream.name} ${why}.${mayHaveRun(this.#awaited)}`)
  }

  /** Takes back what the decision with this id allowed. */
  refuse(id: string, reason: Reason): void {
    const decision = { id, outcome: 'deny' as const, reasons: [reason], warnings: [] }
    this.#error(REFUSED, explain(decision), decision)
  }

  #error(code: number, message: string, data?: unknown): void {
    const awaited = this.#awaited
    const text = errorText(awaited?.idText ?? 'null', code, message, data)
    const last = awaited || !this.client.streaming ? { event: 'message', data: text } : undefined
    this.give(failureStatus(awaited), last, 'failed', message)
  }
}
