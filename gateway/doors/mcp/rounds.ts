import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Call } from '../../decide/call.ts'
import { digestOf } from '../../json/digest.ts'
import { valueAt } from '../../json/value.ts'
import type { Action } from '../../model/action.ts'
import type { Principal } from '../../model/chain.ts'
import type { Clock } from '../../model/runtime.ts'
import type { McpRequest } from './request.ts'

/** What the next round of a call keeps of the one before. */
export interface Round {
  number: number
  /** For a host token, the agent for which its hook vouched. */
  principal: Principal
  approved?: { approvedRules: string[]; approvalId: string }
  until: number
}

/** A round that one request is continuing. */
export interface TakenRound extends Round {
  /** Puts it back for a retry, unless the request was allowed. A refusal must not cost the round's approval. */
  release(): void
  used: boolean
}

/** Long enough for a person to answer a question. */
const ANSWER_WITHIN_MS = 3_600_000
/** So that one approval cannot be stretched without end. */
const MAX_ROUNDS = 16
const MAX_REMEMBERED = 10_000

/**
 * Joins the requests of a stateless call whose server answers `input_required`. Each round is decided afresh, but an
 * approval or a hook's ticket is used up by the first, and without them the call could never finish. A round continues
 * another only once, for the same agent and arguments, with the state that the upstream really gave.
 */
export class Rounds {
  readonly #clock: Clock
  readonly #waiting = new LRUCache<string, Round>({ max: MAX_REMEMBERED })

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** The round that this request continues, if any. */
  take(request: McpRequest, action: Action): TakenRound | undefined {
    const params = request.exchange.message?.value.params
    const state = valueAt(params, 'requestState')
    if (!hasRounds(request) || (state ?? valueAt(params, 'inputResponses')) === undefined) return undefined
    const key = keyOf(request, action, state)
    const round = this.#waiting.get(key)
    this.#waiting.delete(key)
    if (!round || this.#clock() >= round.until) return undefined
    const taken = { ...round, used: false, release: () => void (taken.used || this.#waiting.set(key, round)) }
    return taken
  }

  /** Returns what to call with the upstream's result, if a next round would need anything of this one. */
  decided(
    request: McpRequest,
    action: Action,
    { decision, approvedRules }: Call,
    earlier?: TakenRound,
  ): ((result: unknown) => void) | undefined {
    const { outcome, approval } = decision
    if (!hasRounds(request)) return undefined
    if (earlier) earlier.used = outcome === 'allow'
    const number = (earlier?.number ?? 0) + 1
    if (outcome !== 'allow' || number >= MAX_ROUNDS || !(approval || earlier || request.attributed)) return undefined
    const rules = approval && (approvedRules ?? (action.kind === 'tool' ? action.approvedRules : undefined))
    const fresh = approval && rules && rules !== earlier?.approved?.approvedRules
    const approved = fresh ? { approvedRules: rules, approvalId: approval.id } : earlier?.approved
    return (result) => {
      if (valueAt(result, 'resultType') !== 'input_required') return
      const round = { number, principal: request.caller.principal, approved, until: this.#clock() + ANSWER_WITHIN_MS }
      this.#waiting.set(keyOf(request, action, valueAt(result, 'requestState')), round)
    }
  }
}

function hasRounds({ exchange, spec }: McpRequest): boolean {
  return exchange.modern && spec?.named !== undefined
}

function keyOf(request: McpRequest, action: Action, state: unknown): string {
  const { agent, message } = request.exchange
  // Two host tokens can name one agent with different grants, and a ticket is for one of them.
  const host = request.attributed || request.caller.principal.host ? request.caller.token : undefined
  const name = valueAt(message?.value, 'params', request.spec?.named ?? '')
  const args = 'arguments' in action && digestOf(action.arguments.json)
  return hash('sha256', JSON.stringify([agent, host, request.upstream.name, message?.method, name, args, state]))
}
