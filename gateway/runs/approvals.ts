import { randomBytes } from 'node:crypto'
import type { Approval, HeldAction } from '../model/approval.ts'
import { RemitError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import { Draft } from './draft.ts'
import { type Description, HeldActions, type Replay } from './held-actions.ts'
import { type ClosedHold, HOLD_FIELDS, type Hold, Holds, REMEMBER_CLOSED_MS } from './holds.ts'
import { fields, RUN_SPACE } from './records.ts'
import type { RunState } from './run-state.ts'
import type { Runs } from './runs.ts'

/** Digests of who asks and of exactly what, with the rules that hold it. */
export type HoldRequest = Required<Pick<Hold, 'agent' | 'action' | 'siblingAction' | 'asker' | 'rules'>> & {
  parent: string[]
  /** Names this call, so that an approval which it uses can be given back. */
  use: string
}

export interface Answer {
  approve: boolean
  scope: Hold['scope']
  by: string
  reason?: string
}

/** What follows a gateway's open approvals over time. It outlasts a reload, which `Approvals` does not. */
export interface Follower {
  /** The run of each use whose call was not forwarded, until the store has taken it back. */
  unforwarded: Map<string, string>
  follow(runId: string): void
}

/** One agent cannot use up the room of its whole run. */
export const MAX_HOLDS = { agent: 100, run: 1000 }
/** Characters of long arguments that a run's open approvals keep whole, in all. */
const MAX_KEPT_IN_RUN = 16 * 1024 * 1024

/** An approval, with its hold as the run's space has it. */
interface Found {
  approval: Approval
  hold: Hold
  open: boolean
}

/** Actions that wait for a person. */
export class Approvals {
  readonly #store: Store
  readonly #runs: Runs
  readonly #held: HeldActions
  readonly #ttlMs: number
  readonly #clock: Clock
  readonly #follower: Follower

  constructor(store: Store, runs: Runs, ttlSeconds: number, clock: Clock, follower?: Follower) {
    this.#store = store
    this.#runs = runs
    this.#held = new HeldActions(store)
    this.#ttlMs = ttlSeconds * 1000
    this.#clock = clock
    this.#follower = follower ?? { unforwarded: new Map(), follow() {} }
  }

  /**
   * The hold that answers a request, staging its use or its creation. A new one comes with `opened`. Undefined when the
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
    await this.#held.write(hold.id, description, hold.expiresAt + this.#ttlMs + REMEMBER_CLOSED_MS)
    holds.add(hold)
    this.#follower.follow(runId)
    return { hold, opened: view(description.held, hold) }
  }

  /** Restores the approval that a call took, if it took one. The store may be down, so this is done by the next sweep. */
  giveBack(runId: string, use: string): void {
    this.#follower.unforwarded.set(use, runId)
    this.#follower.follow(runId)
  }

  /** The open ones of every run, oldest first. Long arguments are shortened unless `whole` is set. */
  async list(whole = false): Promise<Approval[]> {
    const runs = await Promise.all((await this.#held.runs()).map((id) => this.#inRun(id, { whole })))
    return oldestFirst(runs.flat().filter(({ open }) => open))
  }

  /** The open ones of one run, oldest first. */
  async openIn(runId: string): Promise<Approval[]> {
    return oldestFirst((await this.#inRun(runId, {})).filter(({ open }) => open))
  }

  /** Those of one run, with the ones that have lately ended. `shows` is told which siblings have asked since. */
  async ofRun(runId: string, shows: (approval: Approval, successors: string[]) => boolean): Promise<Approval[]> {
    const found = await this.#inRun(runId, { closed: true })
    return oldestFirst(found.filter(({ approval, hold }) => shows(approval, hold.successors ?? [])))
  }

  /** Whether it is open or has lately ended. */
  async find(
    id: string,
    whole = false,
  ): Promise<{ approval: Approval; open: boolean; successors: string[] } | undefined> {
    const held = await this.#held.read(id)
    const [found] = held ? await this.#inRun(held.run_id, { id, closed: true, whole }) : []
    return found && { approval: found.approval, open: found.open, successors: found.hold.successors ?? [] }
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
    const { holds } = await this.#read(runId)
    const now = this.#clock()
    const suspects = holds.open.length - (afterEnd ? 0 : holds.live.length)
    if (uses.length + suspects === 0) return { ended: [], left: holds.open.length }
    const closing = new Map(
      (await this.#inRun(runId, {})).filter((it) => !it.open).map((it) => [it.hold.id, it.approval]),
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
    for (const use of uses) this.#follower.unforwarded.delete(use)
    const ended = swept.endings.map(async ({ hold, status }) => {
      const held = closing.get(hold.id) ?? (await this.#held.read(hold.id))
      return held ? [view(held, hold, status)] : []
    })
    return { ended: (await Promise.all(ended)).flat(), left: swept.left }
  }

  replay(id: string): Promise<Replay | undefined> {
    return this.#held.replay(id)
  }

  /** The runs that may have an approval to sweep. */
  runs(): Promise<string[]> {
    return this.#held.runs()
  }

  #unforwardedIn(runId: string): string[] {
    return [...this.#follower.unforwarded].flatMap(([use, run]) => (run === runId ? [use] : []))
  }

  async #change(
    approval: Approval,
    work: (hold: Hold, holds: Holds, now: number) => { changed: Hold[]; status?: Approval['status'] },
  ): Promise<[Approval, ...Approval[]]> {
    const { id, run_id, agent } = approval
    const { hold, changed, status } = await this.#runs.edit(
      run_id,
      [...HOLD_FIELDS, ...lineageOf(agent)],
      (draft, _, now) => {
        const holds = new Holds(draft, now)
        const hold = holds.live.find((it) => it.id === id)
        if (!hold) throw over(id, holds.closed.find((it) => it.hold.id === id)?.status)
        if (isRevoked(draft, agent)) throw over(id, 'revoked')
        return { hold, ...work(hold, holds, now) }
      },
    )
    this.#follower.follow(run_id)
    const others = changed.map(async (it) => {
      const held = await this.#held.read(it.id).catch(() => undefined)
      return held ? [view(held, it, status)] : []
    })
    return [view(approval, hold, status), ...(await Promise.all(others)).flat()]
  }

  async #read(runId: string): Promise<{ draft: Draft; holds: Holds }> {
    const draft = new Draft(this.#store, RUN_SPACE + runId)
    await draft.load([fields.run, ...HOLD_FIELDS])
    return { draft, holds: new Holds(draft, this.#clock()) }
  }

  /** A hold that no sweep has closed yet is shown as it will be. */
  async #inRun(runId: string, want: { id?: string; closed?: boolean; whole?: boolean }): Promise<Found[]> {
    const { draft, holds } = await this.#read(runId)
    if (holds.open.length > 0) this.#follower.follow(runId)
    const entries: { hold: Hold; status?: Approval['status'] }[] = [
      ...(want.closed ? holds.closed : []),
      ...holds.open.map((hold) => ({ hold })),
    ].filter(({ hold }) => (want.id ?? hold.id) === hold.id)
    const described = await Promise.all(entries.map(({ hold }) => this.#held.read(hold.id, want.whole)))
    await draft.extend(described.flatMap((held) => lineageOf(held?.agent ?? [])))
    return entries.flatMap(({ hold, status }, i) => {
      const held = described[i]
      if (!held) return []
      const ended = isRevoked(draft, held.agent) ? 'revoked' : hold.expiresAt <= this.#clock() ? 'expired' : undefined
      const shown = status ?? (hold.status === 'denied' ? 'denied' : ended)
      return [{ approval: view(held, hold, shown), hold, open: !status && !ended }]
    })
  }
}

/** A person who approved one rule has not seen what a later policy asks about. */
function covers(hold: Hold, rules: string[]): boolean {
  return rules.every((rule) => hold.rules.includes(rule))
}

/** A denial comes before an approval, and an answer to this very call before one for the whole agent. */
function bestHold(own: Hold[], inherited: Hold[], { action, rules }: HoldRequest): Hold | undefined {
  const exact = [...own.filter((it) => it.action === action), ...inherited]
  const usable = exact.filter((it) => covers(it, rules))
  const standing = own.filter((it) => it.scope === 'agent' && covers(it, rules))
  return (
    [...exact, ...standing].find((it) => it.status === 'denied') ??
    [...usable, ...standing].find((it) => it.status === 'approved') ??
    usable[0]
  )
}

/** The holds on the same call of siblings that have finished or expired. One that still runs keeps its own. */
async function inheritedHolds(live: Hold[], request: HoldRequest, { draft, now }: RunState): Promise<Hold[]> {
  const alike = live.filter((it) => it.siblingAction === request.siblingAction && it.agent !== request.agent)
  const fieldOf = ({ asker }: Hold) => fields.agent([...request.parent, asker?.id ?? ''])
  await draft.extend(alike.map(fieldOf))
  return alike.filter((hold) => {
    const { endedAt, finished, admission } = draft.get(fieldOf(hold)) ?? {}
    return endedAt ? finished : Math.max(admission?.exp ?? 0, hold.asker?.exp ?? Infinity) * 1000 <= now
  })
}

function lineageOf(path: string[]): ReturnType<typeof fields.agent>[] {
  return path.map((_, i) => fields.agent(path.slice(0, i + 1)))
}

/** An approval outlives its own agent's ordinary end. After an ancestor's end, no agent is left that could use it. */
function isRevoked(draft: Draft, path: string[]): boolean {
  const records = lineageOf(path).map((field) => draft.get(field))
  const ended = records.some((it, i) => it?.endedAt && !(it.finished && i === path.length - 1))
  return ended || draft.get(fields.run)?.endedAt !== undefined
}

function view(held: HeldAction, hold: Hold, status: Approval['status'] = hold.status): Approval {
  const { id, scope, expiresAt, by, reason, coveredBy } = hold
  return { ...held, id, status, scope, expires_at: Math.floor(expiresAt / 1000), by, reason, covered_by: coveredBy }
}

function oldestFirst(found: Found[]): Approval[] {
  return found.map(({ approval }) => approval).sort((a, b) => a.requested_at - b.requested_at)
}

export function over(id: string, status?: Approval['status']): RemitError {
  const message = status
    ? `Approval ${id} is over: it ${status === 'expired' ? 'has' : 'was'} ${status}.`
    : `There is no approval ${id}. It may have expired or been used.`
  return new RemitError('not-found', message)
}
