import type { ServerResponse } from 'node:http'
import type { CallOutcome } from '../../audit/records.ts'
import type { Call } from '../../decide/call.ts'
import { explain, type Reason } from '../../model/decision.ts'
import type { Screening } from '../../model/labels.ts'
import type { Handle, StreamEvent } from '../../upstream/transport.ts'
import { Downstream } from './downstream.ts'
import type { Awaited } from './ownership.ts'
import { failureStatus, mayHaveRun } from './rejection.ts'
import { errorText, REFUSED, UPSTREAM_FAILED } from './render.ts'
import type { McpRequest } from './request.ts'

export interface AnswerEvents {
  /** The client has left before it was answered. */
  disconnected(): void
  given(outcome: CallOutcome | undefined): void
}

/** The one answer that a forwarded request gets, and its record in the log. */
export class Answer {
  readonly client: Downstream
  /** Resolves when it has been given, and has left or been lost. */
  readonly over: Promise<void>
  given = false
  /** What screening made of the upstream's answer, for the record. */
  screening: Screening | undefined
  readonly #request: McpRequest
  readonly #awaited: Awaited | undefined
  readonly #call: Call
  readonly #events: AnswerEvents
  #resolve!: () => void

  constructor(
    request: McpRequest,
    call: Call,
    awaited: Awaited | undefined,
    to: { response: ServerResponse; flow: Handle['flow'] },
    events: AnswerEvents,
  ) {
    this.#request = request
    this.#awaited = awaited
    this.#call = call
    this.#events = events
    this.over = new Promise((resolve) => {
      this.#resolve = resolve
    })
    this.client = new Downstream(to.response, request.now.config.limits, to.flow, () =>
      this.given ? this.#resolve() : events.disconnected(),
    )
  }

  give(status: number, last?: StreamEvent, outcome?: CallOutcome, error?: string): void {
    if (this.given) return
    this.given = true
    const awaited = this.#awaited
    if (awaited && outcome) {
      this.#call.settle({ outcome, error, screening: this.screening }, awaited.decision)
      awaited.abandoned = outcome === 'cancelled' || outcome === 'failed'
    }
    // A client that resumes a stream reads nothing but events, and would wait for ever on an error status.
    if (awaited && last && this.#request.exchange.verb === 'GET') this.client.startStream()
    this.client.end(status, last)
    this.#events.given(outcome)
    if (this.client.closed) this.#resolve()
  }

  /** `why` follows the upstream's name in a sentence. */
  fail(why: string, untouched = false): void {
    this.#error(
      UPSTREAM_FAILED,
      `Upstream ${this.#request.upstream.name} ${why}.${mayHaveRun(this.#awaited, untouched)}`,
    )
  }

  /** Withdraws what the call's decision allowed. */
  refuse(reason: Reason): void {
    const decision = { id: this.#call.decision.id, outcome: 'deny' as const, reasons: [reason], warnings: [] }
    this.#error(REFUSED, explain(decision), decision)
  }

  #error(code: number, message: string, data?: unknown): void {
    const awaited = this.#awaited
    const text = errorText(awaited?.idText ?? 'null', code, message, data)
    const last = awaited || !this.client.streaming ? { event: 'message', data: text } : undefined
    this.give(failureStatus(awaited), last, 'failed', message)
  }
}
