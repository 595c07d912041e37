import type { Clock } from '../model/runtime.ts'

/** What a steady clock needs to go on after a restart. */
export interface SteadyState {
  time: number
  /** What the system's clock said when it jumped ahead, and the milliseconds of running since. */
  jump?: { to: number; heldFor: number }
}

/** A step that time synchronisation makes in the ordinary way. */
const SLACK_MS = 5 * 60_000
/** A jump looks the same as a long stop, so it has to be believed in the end. */
const BELIEVED_AFTER_MS = 86_400_000

/**
 * The time by which things are erased. It follows the system's clock, except that it ignores a jump forward until the
 * gateway has run for a day without the jump being corrected. Meanwhile it advances with the running time.
 */
export class SteadyClock {
  readonly #clock: Clock
  readonly #uptime: Clock
  #state: SteadyState
  #readAt: number

  constructor(state: SteadyState, clock: Clock, uptime: Clock = () => performance.now()) {
    this.#state = state
    this.#clock = clock
    this.#uptime = uptime
    this.#readAt = uptime()
  }

  read(): SteadyState {
    const [now, uptime] = [this.#clock(), this.#uptime()]
    const elapsed = uptime - this.#readAt
    this.#readAt = uptime
    const { time: before, jump: earlier } = this.#state
    const time = before + elapsed
    const held = earlier && { to: earlier.to, heldFor: earlier.heldFor + elapsed }
    const jump = held && now + SLACK_MS >= held.to + held.heldFor ? held : { to: now, heldFor: 0 }
    if (now <= time + SLACK_MS) this.#state = { time: now }
    else if (jump.heldFor < BELIEVED_AFTER_MS) this.#state = { time, jump }
    else this.#state = { time: Math.min(now, jump.to + jump.heldFor) }
    return this.#state
  }
}
