import { randomBytes } from 'node:crypto'
import { parseExact } from '../json/exact.ts'
import type { Reason } from '../model/decision.ts'
import { RemitError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import { Draft } from './draft.ts'
import { type Field, fields, type Hold, RUN_SPACE } from './records.ts'
import type { RunState } from './run-state.ts'
import type { Runs } from './runs.ts'

/** What a person is shown. It never changes, and has a space of its own so that it can be found by its id alone. */
export interface HeldAction {
  run_id: string
  run: string
  user: string
  instruction?: string
  agent: string[]
  type?: string
  task?: string
  /** Such as `github/add_issue_comment`, or `launch`. */
  action: string
  /** Masked. */
  arguments?: unknown
  reasons: Reason[]
  requested_at: number
}

export interface Approval extends HeldAction, Pick<Hold, 'id' | 'status' | 'scope'> {
  expires_at: number
}

/** Digests of who asks and of exactly what, with the rules that hold it. */
export type HoldRequest = Pick<Hold, 'agent' | 'action' | 'rules'>

/** One agent cannot use up the room of its whole run. */
export const MAX_HOLDS = { agent: 100, run: 1000 }

const APPROVAL_SPACE = 'approval:'
const HELD: Field<HeldAction> = 'held'

/** Actions that wait for a person. Their status lives in the run's space, so a call uses one up as it commits. */
export class Approvals {
  readonly #store: Store
  readonly #runs: Runs
  readonly #ttlMs: number
  readonly #clock: Clock

  constructor(store: Store, runs: Runs, ttlSeconds: number, clock: Clock) {
    this.#store = store
    this.#runs = runs
    this.#ttlMs = ttlSeconds * 1000
    this.#clock = clock
  }

  /**
   * The hold that answers a request, staging its use or its creation. Undefined when the agent or run has no room for another.
   * `state` must have loaded `fields.holds`.
   */
  async claim(state: RunState, request: HoldRequest, describe: () => HeldAction): Promise<Hold | undefined> {
    const holds = (state.draft.get(fields.holds) ?? []).filter(({ expiresAt }) => expiresAt > state.now)
    // A person who approved one rule has not seen what a later policy asks about.
    const covering = holds.filter(({ rules }) => request.rules.every((rule) => rules.includes(rule)))
    const found =
      holds.find((it) => it.action === request.action && it.status === 'denied') ??
      covering.find((it) => it.agent === request.agent && it.scope === 'agent' && it.status === 'approved') ??
      covering.find((it) => it.agent === request.agent && it.scope === 'agent') ??
      covering.find((it) => it.action === request.action)
    if (found?.status === 'approved' && found.scope === 'call') {
      state.draft.put(
        fields.holds,
        holds.filter((it) => it !== found),
      )
    }
    const own = holds.filter((it) => it.agent === request.agent)
    if (found || own.length >= MAX_HOLDS.agent || holds.length >= MAX_HOLDS.run) return found
    const id = `ap-${randomBytes(8).toString('hex')}`
    const hold: Hold = { id, ...request, status: 'pending', scope: 'call', expiresAt: state.now + this.#ttlMs }
    // Written first: should the run's commit then fail, a description with no hold is never shown.
    const draft = new Draft(this.#store, APPROVAL_SPACE + id)
    draft.put(HELD, describe())
    await draft.commit(hold.expiresAt + this.#ttlMs)
    state.draft.put(fields.holds, [...holds, hold])
    return hold
  }

  /** Those that are not used or expired, and whose agent has not been ended. Oldest first. */
  async list(): Promise<Approval[]> {
    const spaces = await this.#store.spaces(APPROVAL_SPACE)
    const found = await Promise.all(spaces.map((space) => this.#find(space.slice(APPROVAL_SPACE.length))))
    return found.filter((it) => it !== undefined).sort((a, b) => a.requested_at - b.requested_at)
  }

  async get(id: string): Promise<Approval> {
    const approval = await this.#find(id)
    if (!approval) throw gone(id)
    return approval
  }

  /** An approval can be taken back until it is used. A denial stands until it expires. */
  async answer(approval: Approval, approve: boolean, scope: Hold['scope']): Promise<Approval> {
    return this.#runs.edit(approval.run_id, [fields.holds], (draft, _, now) => {
      const holds = draft.get(fields.holds) ?? []
      const hold = holds.find((it) => it.id === approval.id && it.expiresAt > now)
      if (!hold) throw gone(approval.id)
      if (hold.status === 'denied' && approve) throw new RemitError('conflict', `Approval ${hold.id} was denied.`)
      // The agent gets the whole period to come back in, however late the answer was.
      if (hold.status === 'pending') hold.expiresAt = now + this.#ttlMs
      hold.status = approve ? 'approved' : 'denied'
      hold.scope = scope
      draft.put(fields.holds, holds)
      return view(approval, hold)
    })
  }

  async #find(id: string): Promise<Approval | undefined> {
    const own = new Draft(this.#store, APPROVAL_SPACE + id)
    await own.load([HELD])
    const held = own.get<HeldAction>(HELD, parseExact)
    if (!held) return undefined
    const run = new Draft(this.#store, RUN_SPACE + held.run_id)
    const lineage = held.agent.map((_, i) => fields.agent(held.agent.slice(0, i + 1)))
    await run.load([fields.run, fields.holds, ...lineage])
    if (run.get(fields.run)?.endedAt || lineage.some((it) => run.get(it)?.endedAt)) return undefined
    const hold = run.get(fields.holds)?.find((it) => it.id === id && it.expiresAt > this.#clock())
    return hold && view(held, hold)
  }
}

function view(held: HeldAction, { id, status, scope, expiresAt }: Hold): Approval {
  return { ...held, id, status, scope, expires_at: Math.floor(expiresAt / 1000) }
}

function gone(id: string): RemitError {
  return new RemitError('not-found', `There is no approval ${id}. It may have expired or been used.`)
}
