/** The clock is read again this often, because a timer does not count the time that a machine sleeps. */
const IDLE_MS = 30_000
const SOONEST_MS = 250

/**
 * Tries to renew each time that half of what is left of a token's life has passed.
 * Its timer keeps neither the process nor the agent alive.
 */
export class Renewal {
  readonly #renew: () => Promise<boolean>
  #expires = 0
  #timer: NodeJS.Timeout | undefined

  /** `renew` resolves to whether there is any point in going on. */
  constructor(renew: () => Promise<boolean>) {
    this.#renew = renew
  }

  restart(lifetimeSeconds: number): void {
    // A token's times are whole seconds, so it may have one less than it says.
    this.#expires = Date.now() + (lifetimeSeconds - 1) * 1000
    this.#plan()
  }

  stop(): void {
    clearTimeout(this.#timer)
  }

  #plan(): void {
    this.stop()
    const left = this.#expires - Date.now()
    if (left > -1000) this.#waitUntil(Date.now() + Math.max(left / 2, SOONEST_MS))
  }

  #waitUntil(due: number): void {
    const self = new WeakRef(this)
    const wake = async (): Promise<void> => {
      const renewal = self.deref()
      if (!renewal) return
      if (Date.now() < due) renewal.#waitUntil(due)
      else if (await renewal.#renew()) renewal.#plan()
      else renewal.stop()
    }
    this.#timer = setTimeout(wake, Math.min(due - Date.now(), IDLE_MS)).unref()
  }
}
