// What the running evaluation may still use. Evaluations are synchronous and never nest, so a thread has one budget.

/** The module burns this much fuel between two looks at the clock. A unit is about one instruction. */
export const TANK = 200_000
// Reading one value, or calling one built-in, in JavaScript.
const HOST_STEP = 600

export interface Budget {
  ms: number
  /** Fuel does not depend on how busy the machine is, so a quick policy is never taken for a slow one. */
  fuel?: number
}

export class OverBudget extends Error {}

let deadline = Number.POSITIVE_INFINITY
let fuel = Number.POSITIVE_INFINITY
let sinceClock = 0

export function startBudget(budget: Budget = { ms: Number.POSITIVE_INFINITY }): void {
  deadline = performance.now() + budget.ms
  fuel = budget.fuel ?? Number.POSITIVE_INFINITY
  sinceClock = 0
}

/** Counts work, and throws once the budget is used up. */
export function spend(units: number): void {
  sinceClock += units
  if (sinceClock < TANK) return
  fuel -= sinceClock
  sinceClock = 0
  if (fuel < 0 || performance.now() > deadline) throw new OverBudget()
}

export function spendOnHost(steps: number): void {
  spend(steps * HOST_STEP)
}
