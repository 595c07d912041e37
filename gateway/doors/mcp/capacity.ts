import { LRUCache } from 'lru-cache'
import { Refusal } from '../../http/refusal.ts'
import { MAX_OPEN_REQUESTS } from '../../model/memory.ts'
import type { Clock } from '../../model/runtime.ts'
import type { McpRequest } from './request.ts'

const MIN_ALLOWANCE = 100
/** An agent that falls out has been quiet for longer than all these, and starts with a full bucket. */
const MAX_BUCKETS = 100_000
/** Listening streams stay for long, so they leave the rest of the gateway's room to calls. */
const SHARE_OF_LISTENERS = 0.9
const WAIT = 'Wait for one to finish, and try again.'

/** The limits on how much an agent, or all of them, may ask at once. They are checked before a decision takes anything. */
export class Capacity {
  readonly #clock: Clock
  readonly #maxOpen: number
  #open = 0
  #buckets: LRUCache<string, { left: number; at: number }> | undefined
  readonly #ofAgent = new Map<string, number>()
  readonly #ofUpstream = new Map<string, number>()

  constructor(clock: Clock, maxOpen: number = MAX_OPEN_REQUESTS) {
    this.#maxOpen = maxOpen
    this.#clock = clock
  }

  /** Returns the function to call when the request is over. Throws a `Refusal`. */
  enter(request: McpRequest): () => void {
    const { upstream, exchange } = request
    const { name, settings, connection } = upstream
    const { max_requests_per_agent: perAgent, rate } = request.now.config.limits
    // A host's sub-agents share its token, so this is the agent to which the call was attributed.
    const agent = request.caller.agentKey
    // An agent at its limit must still be able to answer, cancel and leave. Those get an allowance of their own.
    const asks = isAsking(request)
    const key = asks ? agent : `${agent} tells`
    const most = asks ? perAgent : Math.max(perAgent, MIN_ALLOWANCE)
    if ((this.#ofAgent.get(key) ?? 0) >= most) {
      throw tooMuch(
        request,
        `This agent is at its limit of open requests (limits.max_requests_per_agent, ${most}). ${WAIT}`,
      )
    }
    if (asks && (this.#ofUpstream.get(name) ?? 0) >= settings.max_requests) {
      throw tooMuch(
        request,
        `Upstream ${name} is at its limit of open requests (max_requests, ${settings.max_requests}). ${WAIT}`,
      )
    }
    if (asks) this.#checkRoom(request)
    const wait = asks && rate && this.#takeFromBucket(agent, rate)
    if (wait) {
      const limit = `limits.rate, ${rate.requests} requests in ${rate.per} seconds`
      throw tooMuch(request, `This agent is over its rate (${limit}). Wait ${wait} s, and try again.`, wait)
    }
    const full = exchange.message?.method === 'initialize' && connection.transport.makeRoom(exchange.user)
    if (full) throw tooMuch(request, `Upstream ${name} ${full}.`)
    const count = (by: number): void => {
      this.#open += by
      add(this.#ofAgent, key, by)
      if (asks) add(this.#ofUpstream, name, by)
    }
    count(1)
    return () => count(-1)
  }

  /** For a request that may be handed to another gateway. That one applies the other limits. Throws a `Refusal`. */
  async passOn(request: McpRequest, handOver: () => Promise<boolean>): Promise<boolean> {
    if (isAsking(request)) this.#checkRoom(request)
    this.#open++
    try {
      return await handOver()
    } finally {
      this.#open--
    }
  }

  #checkRoom(request: McpRequest): void {
    const listens = request.exchange.verb === 'GET' || request.spec?.reach === 'listen'
    if (this.#open < this.#maxOpen * (listens ? SHARE_OF_LISTENERS : 1)) return
    throw tooMuch(
      request,
      `The gateway has ${this.#open} open requests, which is as many as its memory allows. ${WAIT}`,
    )
  }

  /**
   * An agent's bucket holds `requests`, and refills evenly over `per` seconds. This takes one request and returns 0, or
   * takes nothing and returns the whole seconds to wait.
   */
  #takeFromBucket(agent: string, { requests, per }: { requests: number; per: number }): number {
    const now = this.#clock()
    this.#buckets ??= new LRUCache({ max: MAX_BUCKETS })
    const { left: was, at } = this.#buckets.get(agent) ?? { left: requests, at: now }
    const left = Math.min(requests, was + (Math.max(0, now - at) * requests) / (per * 1000))
    this.#buckets.set(agent, { left: left < 1 ? left : left - 1, at: now })
    return left < 1 ? Math.ceil(((1 - left) * per) / requests) : 0
  }
}

function isAsking({ exchange, idText }: McpRequest): boolean {
  return exchange.verb === 'GET' || idText !== 'null'
}

function add(counts: Map<string, number>, key: string, by: number): void {
  const count = (counts.get(key) ?? 0) + by
  if (count > 0) counts.set(key, count)
  else counts.delete(key)
}

/** SDK clients turn a 429 into an exception that no model reads, so it is kept for what has no id to answer. */
function tooMuch({ idText }: McpRequest, message: string, seconds = 1): Refusal {
  const headers = { 'retry-after': String(seconds) }
  return new Refusal(idText === 'null' ? 429 : 200, 'limit-exceeded', message, { headers })
}
