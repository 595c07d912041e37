import { LRUCache } from 'lru-cache'
import type { Clock } from '../../model/runtime.ts'

export interface RateSettings {
  requests: number
  /** Seconds. */
  per: number
}

/** An agent that falls out has been quiet for longer than all these, and starts with a full bucket. */
const MAX_AGENTS = 100_000

/** A bucket for each agent, which holds `requests` and refills evenly over `per`. */
export class Rate {
  readonly settings: RateSettings
  readonly #clock: Clock
  readonly #buckets = new LRUCache<string, { left: number; at: number }>({ max: MAX_AGENTS })

  constructor(settings: RateSettings, clock: Clock) {
    this.settings = settings
    this.#clock = clock
  }

  /** Takes one request and returns 0, or takes nothing and returns the whole seconds to wait. */
  take(agent: string): number {
    const { requests, per } = this.settings
    const now = this.#clock()
    const { left: was, at } = this.#buckets.get(agent) ?? { left: requests, at: now }
    const left = Math.min(requests, was + (Math.max(0, now - at) * requests) / (per * 1000))
    this.#buckets.set(agent, { left: left < 1 ? left : left - 1, at: now })
    return left < 1 ? Math.ceil(((1 - left) * per) / requests) : 0
  }
}
