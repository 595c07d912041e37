import { LRUCache } from 'lru-cache'
import type { Clock } from '../model/runtime.ts'

/** Each allowance starts full, and gets one record back in so many seconds. */
const ALIKE = { records: 10, seconds: 60 }
const IN_ALL = { records: 60, seconds: 30 }

interface Allowance {
  left: number
  at: number
}

/**
 * Rations the records of refusals that anyone can cause for free: those of a request with no valid token, or of an
 * agent that has been ended. Otherwise a flood of them would rotate real records away.
 */
export class Ration {
  readonly #clock: Clock
  readonly #alike = new LRUCache<string, Allowance>({ maxSize: 1000, sizeCalculation: () => 1 })
  readonly #inAll = new LRUCache<string, Allowance>({ maxSize: 10_000, sizeCalculation: () => 1 })
  #omitted = 0

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** Whether to record a refusal. `who` is an ended run's id, or empty, and `why` tells one kind of refusal from another. */
  allows(who: string, why: string): boolean {
    const alike = this.#refilled(this.#alike, `${who} ${why}`, ALIKE)
    const inAll = this.#refilled(this.#inAll, who, IN_ALL)
    if (alike.left < 1 || inAll.left < 1) {
      this.#omitted++
      return false
    }
    alike.left--
    inAll.left--
    return true
  }

  /** How many were left out since this was last asked, for the next record to say. */
  takeOmitted(): number | undefined {
    const omitted = this.#omitted
    this.#omitted = 0
    return omitted || undefined
  }

  #refilled(table: LRUCache<string, Allowance>, key: string, { records, seconds }: typeof ALIKE): Allowance {
    const now = this.#clock()
    const { left, at } = table.get(key) ?? { left: records, at: now }
    const allowance = { left: Math.min(records, left + Math.max(0, now - at) / 1000 / seconds), at: now }
    table.set(key, allowance)
    return allowance
  }
}
