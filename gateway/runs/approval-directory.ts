import type { Approval, HeldAction } from '../model/approval.ts'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import { Draft } from './draft.ts'
import { HeldActions, type Replay } from './held-actions.ts'
import { HOLD_FIELDS, type Hold, Holds } from './holds.ts'
import { type AgentRecord, type Field, fields, RUN_SPACE } from './records.ts'

/** Sweeps a gateway's open approvals as time passes. It outlasts a reload, which `Approvals` does not. */
export interface Follower {
  /** The run of each use whose call was not forwarded, until the store has taken it back. */
  unforwarded: Map<string, string>
  follow(runId: string): void
}

/** An approval, with its hold as the run's space has it. */
interface Found {
  approval: Approval
  hold: Hold
  open: boolean
}

/** Approvals as people and agents see them. It changes nothing in the store. */
export class ApprovalDirectory {
  protected readonly held: HeldActions
  protected readonly clock: Clock
  protected readonly follower: Follower
  readonly #store: Store

  constructor(store: Store, clock: Clock, follower: Follower) {
    this.held = new HeldActions(store)
    this.clock = clock
    this.follower = follower
    this.#store = store
  }

  /** The open approvals of every run, oldest first. Long arguments are shortened unless `whole` is set. */
  async list(whole = false): Promise<Approval[]> {
    const runs = await Promise.all((await this.held.runs()).map((id) => this.inRun(id, { whole })))
    return oldestFirst(runs.flat().filter(({ open }) => open))
  }

  /** The open approvals of one run, oldest first. */
  async openIn(runId: string): Promise<Approval[]> {
    return oldestFirst((await this.inRun(runId, {})).filter(({ open }) => open))
  }

  /** One run's approvals, open or lately ended. `shows` is told which siblings have asked since. */
  async ofRun(runId: string, shows: (approval: Approval, successors: string[]) => boolean): Promise<Approval[]> {
    const found = await this.inRun(runId, { closed: true })
    return oldestFirst(found.filter(({ approval, hold }) => shows(approval, hold.successors ?? [])))
  }

  /** Finds an approval that is open or has lately ended. */
  async find(
    id: string,
    whole = false,
  ): Promise<{ approval: Approval; open: boolean; successors: string[] } | undefined> {
    const held = await this.held.read(id)
    const [found] = held ? await this.inRun(held.run_id, { id, closed: true, whole }) : []
    return found && { approval: found.approval, open: found.open, successors: found.hold.successors ?? [] }
  }

  replay(id: string): Promise<Replay | undefined> {
    return this.held.replay(id)
  }

  /** The runs that may have an approval to sweep. */
  runs(): Promise<string[]> {
    return this.held.runs()
  }

  protected async readHolds(runId: string): Promise<{ draft: Draft; holds: Holds }> {
    const draft = new Draft(this.#store, RUN_SPACE + runId)
    await draft.load([fields.run, ...HOLD_FIELDS])
    return { draft, holds: new Holds(draft, this.clock()) }
  }

  /** A hold that no sweep has closed yet is shown as it will be. */
  protected async inRun(runId: string, want: { id?: string; closed?: boolean; whole?: boolean }): Promise<Found[]> {
    const { draft, holds } = await this.readHolds(runId)
    if (holds.open.length > 0) this.follower.follow(runId)
    const entries: { hold: Hold; status?: Approval['status'] }[] = [
      ...(want.closed ? holds.closed : []),
      ...holds.open.map((hold) => ({ hold })),
    ].filter(({ hold }) => (want.id ?? hold.id) === hold.id)
    const described = await Promise.all(entries.map(({ hold }) => this.held.read(hold.id, want.whole)))
    await draft.extend(described.flatMap((held) => agentFields(held?.agent ?? [])))
    return entries.flatMap(({ hold, status }, i) => {
      const held = described[i]
      if (!held) return []
      const ended = isRevoked(draft, held.agent) ? 'revoked' : hold.expiresAt <= this.clock() ? 'expired' : undefined
      const shown = status ?? (hold.status === 'denied' ? 'denied' : ended)
      return [{ approval: view(held, hold, shown), hold, open: !status && !ended }]
    })
  }
}

/** The records of an agent and its ancestors, from the root down. */
export function agentFields(path: string[]): Field<AgentRecord>[] {
  return path.map((_, i) => fields.agent(path.slice(0, i + 1)))
}

/** An approval outlives its own agent's ordinary end. After an ancestor's end, no agent is left that could use it. */
export function isRevoked(draft: Draft, path: string[]): boolean {
  const records = agentFields(path).map((field) => draft.get(field))
  const ended = records.some((it, i) => it?.endedAt && !(it.finished && i === path.length - 1))
  return ended || draft.get(fields.run)?.endedAt !== undefined
}

export function view(held: HeldAction, hold: Hold, status: Approval['status'] = hold.status): Approval {
  const { id, scope, expiresAt, by, reason, coveredBy } = hold
  return { ...held, id, status, scope, expires_at: Math.floor(expiresAt / 1000), by, reason, covered_by: coveredBy }
}

function oldestFirst(found: Found[]): Approval[] {
  return found.map(({ approval }) => approval).sort((a, b) => a.requested_at - b.requested_at)
}
