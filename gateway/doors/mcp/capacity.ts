import { Refusal } from '../../http/refusal.ts'
import type { Clock } from '../../model/runtime.ts'
import { type Call, identityOf } from './call.ts'
import { Rate, type RateSettings } from './rate.ts'

export interface CapacitySettings {
  max_requests_per_agent: number
  rate?: RateSettings
}

const MIN_ALLOWANCE = 100
const WAIT = 'Wait for one to finish, and try again.'

/** The limits on how much an agent, or all of them, may ask at once. They are checked before a decision takes anything. */
export class Capacity {
  readonly #perAgent: number
  readonly #rate: Rate | undefined
  readonly #ofAgent = new Map<string, number>()
  readonly #ofUpstream = new Map<string, number>()

  constructor({ max_requests_per_agent, rate }: CapacitySettings, clock: Clock) {
    this.#perAgent = max_requests_per_agent
    this.#rate = rate && new Rate(rate, clock)
  }

  /** Returns the function to call when the request is over. Throws a `Refusal`. */
  enter(call: Call): () => void {
    const { upstream, exchange } = call
    const { name, settings, transport } = upstream
    // A host's sub-agents share its token, so this is the agent to which the call was attributed.
    const { agent } = identityOf(call.principal)
    // An agent at its limit must still be able to answer, cancel and leave. Those get an allowance of their own.
    const asks = exchange.verb === 'GET' || call.idText !== 'null'
    const key = asks ? agent : `${agent} tells`
    const most = asks ? this.#perAgent : Math.max(this.#perAgent, MIN_ALLOWANCE)
    if ((this.#ofAgent.get(key) ?? 0) >= most) {
      throw tooMuch(
        call,
        `This agent is at its limit of open requests (limits.max_requests_per_agent, ${most}). ${WAIT}`,
      )
    }
    if (asks && (this.#ofUpstream.get(name) ?? 0) >= settings.max_requests) {
      throw tooMuch(
        call,
        `Upstream ${name} is at its limit of open requests (max_requests, ${settings.max_requests}). ${WAIT}`,
      )
    }
    const wait = asks ? this.#rate?.take(agent) : 0
    if (wait && this.#rate) {
      const { requests, per } = this.#rate.settings
      const limit = `limits.rate, ${requests} requests in ${per} seconds`
      throw tooMuch(call, `This agent is over its rate (${limit}). Wait ${wait} s, and try again.`, wait)
    }
    const full = exchange.message?.method === 'initialize' && transport.makeRoom(exchange.user)
    if (full) throw tooMuch(call, `Upstream ${name} ${full}.`)
    const count = (by: number): void => {
      add(this.#ofAgent, key, by)
      if (asks) add(this.#ofUpstream, name, by)
    }
    count(1)
    return () => count(-1)
  }
}

function add(counts: Map<string, number>, key: string, by: number): void {
  const count = (counts.get(key) ?? 0) + by
  if (count > 0) counts.set(key, count)
  else counts.delete(key)
}

/** SDK clients turn a 429 into an exception that no model reads, so it is kept for what has no id to answer. */
function tooMuch({ idText }: Call, message: string, seconds = 1): Refusal {
  const headers = { 'retry-after': String(seconds) }
  return new Refusal(idText === 'null' ? 429 : 200, 'limit-exceeded', message, { headers })
}
