import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { bearerOf } from '../../http/caller.ts'
import { digestOf } from '../../json/digest.ts'
import { valueAt } from '../../json/value.ts'
import type { Action } from '../../model/action.ts'
import type { Principal } from '../../model/chain.ts'
import type { Decision } from '../../model/decision.ts'
import type { Clock } from '../../model/runtime.ts'
import type { Call } from './call.ts'

/** What the next round of a call keeps of the one before. */
export interface Round {
  number: number
  /** For a host token, the agent for which its hook vouched. */
  principal: Principal
  approved?: { approvedRules: string[]; approvalId: string }
  until: number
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
  /** The rules that each approval was asked for, which the decision that uses it does not repeat. */
  readonly #asked = new LRUCache<string, string[]>({ max: MAX_REMEMBERED })

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** The round that this request continues, if any. */
  take(call: Call, action: Action): Round | undefined {
    const params = call.exchange.message?.value.params
    const state = valueAt(params, 'requestState')
    if (!hasRounds(call) || (state ?? valueAt(params, 'inputResponses')) === undefined) return undefined
    const key = keyOf(call, action, state)
    const round = this.#waiting.get(key)
    this.#waiting.delete(key)
    return round && this.#clock() < round.until ? round : undefined
  }

  /** Returns what to call with the upstream's result, if a next round would need anything of this one. */
  decided(call: Call, action: Action, decision: Decision, earlier?: Round): ((result: unknown) => void) | undefined {
    const { outcome, approval, reasons } = decision
    if (!hasRounds(call)) return undefined
    if (outcome === 'ask' && approval)
      this.#asked.set(
        approval.id,
        reasons.map(({ rule }) => rule),
      )
    const number = (earlier?.number ?? 0) + 1
    if (outcome !== 'allow' || number >= MAX_ROUNDS || !(approval || earlier || call.attributed)) return undefined
    const rules =
      approval && (this.#asked.get(approval.id) ?? (action.kind === 'tool' ? action.approvedRules : undefined))
    const fresh = approval && rules && rules !== earlier?.approved?.approvedRules
    const approved = fresh ? { approvedRules: rules, approvalId: approval.id } : earlier?.approved
    return (result) => {
      if (valueAt(result, 'resultType') !== 'input_required') return
      const round = { number, principal: call.principal, approved, until: this.#clock() + ANSWER_WITHIN_MS }
      this.#waiting.set(keyOf(call, action, valueAt(result, 'requestState')), round)
    }
  }
}

function hasRounds({ exchange, spec }: Call): boolean {
  return exchange.modern && spec?.named !== undefined
}

function keyOf(call: Call, action: Action, state: unknown): string {
  const { agent, message } = call.exchange
  // Two host tokens can name one agent with different grants, and a ticket is for one of them.
  const host = call.attributed || call.principal.host ? bearerOf(call.request) : undefined
  const name = valueAt(message?.value, 'params', call.spec?.named ?? '')
  const args = 'arguments' in action && digestOf(action.arguments.json)
  return hash('sha256', JSON.stringify([agent, host, call.upstream.name, message?.method, name, args, state]))
}
