// The approvals of one run, as its space in the store has them. They live there so that a call uses one up in the same
// commit that checks its agent and takes its budget.
import type { ApprovalStatus } from '../model/approval.ts'
import type { Draft } from './draft.ts'
import type { Field } from './records.ts'

/** The part of an approval that a decision reads. `HeldActions` keeps what a person is shown. */
export interface Hold {
  id: string
  /** A digest of the agent and the exact action. */
  action: string
  /** A digest of the agent alone. */
  agent: string
  rules: string[]
  status: 'pending' | 'approved' | 'denied'
  scope: 'call' | 'agent'
  expiresAt: number
  /** A digest of the agent's parent and the exact action. Release 0.1.0 kept neither this nor `asker`. */
  siblingAction?: string
  /** The agent's id among its siblings, and when its delegation expired as of asking. */
  asker?: { id: string; exp: number }
  /** The siblings that have asked for the same call since the agent ended. */
  successors?: string[]
  /** Characters of arguments that are kept for it. */
  size?: number
  by?: string
  reason?: string
  coveredBy?: string
  /** Giving back a use changes this, so that a commit of that use which has yet to reach the store conflicts. */
  fence?: string
}

export interface ClosedHold {
  hold: Hold
  status: Exclude<ApprovalStatus, 'pending' | 'approved'>
  at: number
  /** Names the call that used it. */
  use?: string
}

export const OPEN_HOLDS = 'holds' as Field<Hold[]>
const CLOSED_HOLDS = 'closed-holds' as Field<ClosedHold[]>
export const HOLD_FIELDS: string[] = [OPEN_HOLDS, CLOSED_HOLDS]

/** How long, and for how many in a run, the way that an approval ended can be looked up. */
export const REMEMBER_CLOSED_MS = 3_600_000
const MAX_CLOSED = 1000

/** Reads and changes a run's holds in a draft that has loaded `HOLD_FIELDS`. */
export class Holds {
  /** Oldest first. One that has expired stays until a sweep closes it, which is what logs it. */
  open: Hold[]
  readonly #draft: Draft
  readonly #now: number
  #closed: ClosedHold[] | undefined

  constructor(draft: Draft, now: number) {
    this.#draft = draft
    this.#now = now
    this.open = draft.get(OPEN_HOLDS) ?? []
  }

  get live(): Hold[] {
    return this.open.filter(({ expiresAt }) => expiresAt > this.#now)
  }

  get closed(): ClosedHold[] {
    this.#closed ??= this.#draft.get(CLOSED_HOLDS) ?? []
    return this.#closed
  }

  /** Stages the open holds, after one of them was changed in place. */
  save(): void {
    this.#draft.put(OPEN_HOLDS, this.open)
  }

  add(hold: Hold): void {
    this.open.push(hold)
    this.save()
  }

  close(endings: Omit<ClosedHold, 'at'>[]): void {
    if (endings.length === 0) return
    const closing = new Set(endings.map(({ hold }) => hold))
    const recent = this.closed.filter(({ at }) => at + REMEMBER_CLOSED_MS > this.#now)
    this.open = this.open.filter((it) => !closing.has(it))
    this.#saveBoth([...recent, ...endings.map((it) => ({ ...it, at: this.#now }))].slice(-MAX_CLOSED))
  }

  /** Undoes a use whose call was not forwarded, whether its commit has been applied or may yet be. */
  giveBack(use: string): void {
    const used = this.closed.find((it) => it.use === use)
    if (used) this.open.push(used.hold)
    else if (this.open[0]) this.open[0].fence = use
    this.#saveBoth(this.closed.filter((it) => it !== used))
  }

  #saveBoth(closed: ClosedHold[]): void {
    this.#closed = closed
    this.#draft.put(CLOSED_HOLDS, closed)
    this.save()
  }
}
