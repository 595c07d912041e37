import { randomBytes } from 'node:crypto'
import type { Approval } from '../model/approval.ts'
import { RemitError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import { ApprovalDirectory, agentFields, type Follower, isRevoked, view } from './approval-directory.ts'
import type { Description } from './held-actions.ts'
import { bestHold, covers, type HoldRequest, inheritedHolds } from './hold-matching.ts'
import { type ClosedHold, HOLD_FIELDS, type Hold, Holds, REMEMBER_CLOSED_MS } from './holds.ts'
import type { RunState } from './run-state.ts'
import type { Runs } from './runs.ts'

export interface Answer {
  approve: boolean
  scope: Hold['scope']
  by: string
  reason?: string
}

/** One agent cannot use up the room of its whole run. */
export const MAX_HOLDS = { agent: 100, run: 1000 }
/** Characters of long arguments that a run's open approvals keep whole, in all. */
const MAX_KEPT_IN_RUN = 16 * 1024 * 1024

/** Opens, answers, uses and closes approvals. Looking them up is inherited. */
export class Approvals extends ApprovalDirectory {
  readonly #runs: Runs
  readonly #ttlMs: number

  constructor(store: Store, runs: Runs, ttlSeconds: number, clock: Clock, follower?: Follower) {
    super(store, clock, follower ?? { unforwarded: new Map(), follow() {} })
    this.#runs = runs
    this.#ttlMs = ttlSeconds * 1000
  }

  /**
   * Finds the hold that answers a request, and stages its use or its creation. A new one comes with `opened`. Undefined when the
   * agent or run has no room for another. `state` must have loaded `HOLD_FIELDS`.
   */
  async claim(
    runId: string,
    state: RunState,
    request: HoldRequest,
    describe: (room: number) => Description,
  ): Promise<{ hold: Hold; opened?: Approval } | undefined> {
    const holds = new Holds(state.draft, state.now)
    for (const use of this.#unforwardedIn(runId)) holds.giveBack(use)
    const { live } = holds
    const own = live.filter((it) => it.agent === request.agent)
    const inherited = await inheritedHolds(live, request, state)
    const found = bestHold(own, inherited, request)
    if (found) {
      const isOwn = own.includes(found)
      if (found.status === 'approved' && (found.scope === 'call' || !isOwn)) {
        holds.close([{ hold: found, status: 'used', use: request.use }])
      } else if (!isOwn && !found.successors?.includes(request.asker.id)) {
        found.successors = [...(found.successors ?? []).slice(-3), request.asker.id]
        holds.save()
      }
      return { hold: found }
    }
    if (own.length >= MAX_HOLDS.agent || live.length >= MAX_HOLDS.run) return undefined
    const { parent: _, use: __, ...terms } = request
    const description = describe(live.reduce((room, { size = 0 }) => room - size, MAX_KEPT_IN_RUN))
    const hold: Hold = {
      id: `ap-${randomBytes(8).toString('hex')}`,
      ...terms,
      status: 'pending',
      scope: 'call',
      expiresAt: state.now + this.#ttlMs,
      size: description.whole?.size,
    }
    // This is written first: should the run's commit then fail, a description with no hold is never shown.
    await this.held.write(hold.id, description, hold.expiresAt + this.#ttlMs + REMEMBER_CLOSED_MS)
    holds.add(hold)
    this.follower.follow(runId)
    return { hold, opened: view(description.held, hold) }
  }

  /** Restores the approval that a call took, if it took one. The store may be down, so this is done by the next sweep. */
  giveBack(runId: string, use: string): void {
    this.follower.unforwarded.set(use, runId)
    this.follower.follow(runId)
  }

  /**
   * An approval can be turned into a denial until it is used, and a denial stands until it expires. An answer for the
   * agent also settles its other pending calls that the same rules hold, which follow it in the result.
   */
  answer(approval: Approval, { approve, scope, by, reason }: Answer): Promise<[Approval, ...Approval[]]> {
    return this.#change(approval, (hold, holds, now) => {
      if (hold.status === 'denied' && approve) throw new RemitError('conflict', `Approval ${hold.id} was denied.`)
      const isCovered = (it: Hold): boolean =>
        it.coveredBy === hold.id
          ? !approve
          : scope === 'agent' && it.status === 'pending' && it.agent === hold.agent && covers(hold, it.rules)
      const covered = holds.live.filter((it) => it !== hold && isCovered(it))
      for (const it of [hold, ...covered]) {
        // The agent gets the whole period to come back in, however late the answer was.
        if (it.status === 'pending') it.expiresAt = now + this.#ttlMs
        Object.assign(it, { status: approve ? 'approved' : 'denied', by, reason, coveredBy: hold.id })
      }
      Object.assign(hold, { scope, coveredBy: undefined })
      holds.save()
      return { changed: covered }
    })
  }

  /** Takes an answer back, with those that it covered. The agent's next such call is held afresh. */
  withdraw(approval: Approval, by: string): Promise<[Approval, ...Approval[]]> {
    return this.#change(approval, (hold, holds) => {
      if (hold.status === 'pending') throw new RemitError('conflict', `Approval ${hold.id} has no answer to withdraw.`)
      const covered = holds.open.filter((it) => it.coveredBy === hold.id)
      holds.close(
        [hold, ...covered].map((it) => ({ hold: Object.assign(it, { by, reason: undefined }), status: 'withdrawn' })),
      )
      return { changed: covered, status: 'withdrawn' }
    })
  }

  /**
   * Closes the holds of a run that have expired or been revoked, and returns them. Only one gateway's commit can close
   * each, so each is returned once. `left` counts those that stay open. Revocations are looked for only `afterEnd`.
   */
  async sweep(runId: string, afterEnd: boolean): Promise<{ ended: Approval[]; left: number }> {
    const uses = this.#unforwardedIn(runId)
    const { holds } = await this.readHolds(runId)
    const now = this.clock()
    const suspects = holds.open.length - (afterEnd ? 0 : holds.live.length)
    if (uses.length + suspects === 0) return { ended: [], left: holds.open.length }
    const closing = new Map(
      (await this.inRun(runId, {})).filter((it) => !it.open).map((it) => [it.hold.id, it.approval]),
    )
    const swept = await this.#runs.edit(runId, HOLD_FIELDS, (fresh) => {
      const current = new Holds(fresh, now)
      for (const use of uses) current.giveBack(use)
      const endings = current.open.flatMap((hold): Omit<ClosedHold, 'at'>[] => {
        const revoked = closing.get(hold.id)?.status === 'revoked'
        if (!revoked && hold.expiresAt > now) return []
        return [{ hold, status: hold.status === 'denied' ? 'denied' : revoked ? 'revoked' : 'expired' }]
      })
      current.close(endings)
      return { endings: endings.filter(({ status }) => status !== 'denied'), left: current.open.length }
    })
    for (const use of uses) this.follower.unforwarded.delete(use)
    const ended = swept.endings.map(async ({ hold, status }) => {
      const held = closing.get(hold.id) ?? (await this.held.read(hold.id))
      return held ? [view(held, hold, status)] : []
    })
    return { ended: (await Promise.all(ended)).flat(), left: swept.left }
  }

  #unforwardedIn(runId: string): string[] {
    return [...this.follower.unforwarded].flatMap(([use, run]) => (run === runId ? [use] : []))
  }

  async #change(
    approval: Approval,
    work: (hold: Hold, holds: Holds, now: number) => { changed: Hold[]; status?: Approval['status'] },
  ): Promise<[Approval, ...Approval[]]> {
    const { id, run_id, agent } = approval
    const { hold, changed, status } = await this.#runs.edit(
      run_id,
      [...HOLD_FIELDS, ...agentFields(agent)],
      (draft, _, now) => {
        const holds = new Holds(draft, now)
        const hold = holds.live.find((it) => it.id === id)
        if (!hold) throw over(id, holds.closed.find((it) => it.hold.id === id)?.status)
        if (isRevoked(draft, agent)) throw over(id, 'revoked')
        return { hold, ...work(hold, holds, now) }
      },
    )
    this.follower.follow(run_id)
    const others = changed.map(async (it) => {
      const held = await this.held.read(it.id).catch(() => undefined)
      return held ? [view(held, it, status)] : []
    })
    return [view(approval, hold, status), ...(await Promise.all(others)).flat()]
  }
}

export function over(id: string, status?: Approval['status']): RemitError {
  const message = status
    ? `Approval ${id} is over: it ${status === 'expired' ? 'has' : 'was'} ${status}.`
    : `There is no approval ${id}. It may have expired or been used.`
  return new RemitError('not-found', message)
}
