import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from '../model/errors.ts'
import { unavailable } from '../store/store.ts'

export const CONFLICT: unique symbol = Symbol('conflict')

/** Each conflict means that another gateway made progress, so only a very busy run comes near this. */
const MAX_ATTEMPTS = 100

/** Repeats optimistic attempts until one commits. */
export class Retrier {
  readonly #queues = new Map<string, Promise<unknown>>()

  async run<T>(key: string, attempt: () => Promise<T | typeof CONFLICT>): Promise<T> {
    const first = await attempt()
    if (first !== CONFLICT) return first
    // Losers take turns. If all tried again at once, n parallel launches would take n² attempts.
    const turn = (this.#queues.get(key) ?? Promise.resolve()).catch(shareStoreFault).then(() => persist(attempt))
    this.#queues.set(key, turn)
    try {
      return await turn
    } finally {
      if (this.#queues.get(key) === turn) this.#queues.delete(key)
    }
  }
}

/** A store that is down rejects the whole queue at once, and not one timeout after another. Any other error is one attempt's own. */
function shareStoreFault(error: unknown): void {
  if (codeOf(error) === 'store-unavailable') throw error
}

async function persist<T>(attempt: () => Promise<T | typeof CONFLICT>): Promise<T> {
  for (let i = 0; i < MAX_ATTEMPTS; i++) {
    const result = await attempt()
    if (result !== CONFLICT) return result
    if (i > 1) await sleep(Math.random() * Math.min(i, 10))
  }
  throw unavailable('the run is changing too fast')
}
