import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Caller } from '../caller/caller.ts'
import type { Call } from '../decide/call.ts'
import type { Action } from '../model/action.ts'
import { codeOf } from '../model/errors.ts'
import type { Follower } from '../runs/approval-directory.ts'
import { Draft } from '../runs/draft.ts'
import { OPEN_HOLDS } from '../runs/holds.ts'
import { fields, RUN_SPACE } from '../runs/records.ts'
import type { Snapshot } from './snapshot.ts'

/** How a door keeps a held request open. */
export interface Waiting {
  /** The caller's own limit in seconds, where that is below `approvals.wait`. */
  most?: number
  /** Whether the caller has gone. It is asked often. */
  left(): boolean
  /** Whether it has said so to another gateway. It is asked before an approval is used. */
  leftElsewhere?(): Promise<boolean>
  /**
   * Reads the action again under the snapshot that is about to decide it. With undefined it stays held, and its approval
   * is left for a retry. A door with no such function keeps its action, unless `hosts`, which describes it, has changed.
   */
  reread?(now: Snapshot, caller: Caller): Promise<Action | undefined>
  /** Called with each decision that holds the call, and then about once a second. */
  held?(call: Call): void
}

interface Waiter {
  caller: Caller
  approval: string
  /** It is called at each look, with whether the call should be decided again. */
  look(changed: boolean): void
}

/** How soon an answer that was given on another gateway is noticed here. */
const LOOK_INTERVAL_MS = 200
const LOOKS_IN_A_SECOND = 5

/** Follows open approvals: it wakes the calls that wait for them, and logs those that end unused. With none, it is idle. */
export class ApprovalWatch implements Follower {
  readonly unforwarded = new Map<string, string>()
  readonly #current: () => Snapshot
  /** The runs that have open approvals, each with the number of the last request to follow it. */
  readonly #followed = new Map<string, number>()
  readonly #waiters = new Set<Waiter>()
  #requests = 0
  #running = false
  #stopped = false

  constructor(current: () => Snapshot) {
    this.#current = current
  }

  follow(runId: string): void {
    this.#followed.set(runId, ++this.#requests)
    if (!this.#running) void this.#run()
  }

  /** Takes up the approvals that were open when a gateway stopped. */
  async resume(): Promise<void> {
    const runs = await this.#current()
      .approvals.runs()
      .catch(() => [])
    for (const id of runs) this.follow(id)
  }

  /**
   * Keeps a held call open for `approvals.wait`, and decides it again once it is answered. Returns the last decision.
   * One that is allowed comes back only while the caller is still there.
   */
  async wait(first: Call, caller: Caller, action: Action, waiting: Waiting): Promise<Call> {
    const { approvals, hosts } = this.#current().config
    const { wait, ttl } = approvals
    const { reread = async ({ config }) => (isDeepStrictEqual(config.hosts, hosts) ? action : undefined) } = waiting
    const deadline = performance.now() + Math.min(wait, ttl, waiting.most ?? Infinity) * 1000
    let call = first
    while (await this.#changes(call, caller, deadline, waiting)) {
      // A policy, key, grant or tool that was replaced during the wait binds this call too.
      const now = this.#current()
      const bearer = await now.authenticate(caller.token, action.server).catch(() => undefined)
      // A host's token does not say which of its agents is calling.
      const who = bearer?.principal.host ? bearer.as(caller.principal) : bearer
      const what = who && (await reread(now, who).catch(() => undefined))
      if (!what || (await waiting.leftElsewhere?.().catch(() => true)) || waiting.left()) break
      const next = await now.admit(who, what)
      if (next.allowed && waiting.left()) {
        next.abandon()
        break
      }
      call = next
    }
    return call
  }

  /** Logs the approvals of a run that have expired or been revoked. A fault leaves them to the next sweep. */
  async sweep(runId: string, afterEnd = false): Promise<void> {
    const { approvals, recorder } = this.#current()
    const request = this.#followed.get(runId)
    const swept = await approvals.sweep(runId, afterEnd).catch((error: unknown) => {
      if (codeOf(error) !== 'not-found') return { ended: [], left: 1 }
      for (const [use, run] of this.unforwarded) if (run === runId) this.unforwarded.delete(use)
      return { ended: [], left: 0 }
    })
    for (const approval of swept.ended) recorder.approvalEnded(approval)
    // A hold that was being committed during the sweep is not counted, so the run is dropped only after a quiet round.
    if (swept.left > 0 || this.#followed.get(runId) !== request) return
    if (request) this.#followed.set(runId, 0)
    else this.#followed.delete(runId)
  }

  /** Answers every waiting call as held, so that a shutdown does not wait for a person. */
  stop(): void {
    this.#stopped = true
    for (const waiter of this.#waiters) waiter.look(false)
  }

  /** Resolves with true when the call should be decided again, and with false when there is no more waiting to do. */
  #changes(call: Call, caller: Caller, deadline: number, waiting: Waiting): Promise<boolean> | false {
    const { outcome, approval } = call.decision
    const over = (): boolean => this.#stopped || waiting.left() || performance.now() >= deadline
    if (outcome !== 'ask' || !approval || over()) return false
    waiting.held?.(call)
    return new Promise((resolve) => {
      // These have timers of their own, since a store that is slow must not hold up the answer.
      const beat = setInterval(() => waiting.held?.(call), 1000)
      const timeout = setTimeout(() => finish(false), deadline - performance.now())
      const finish = (changed: boolean): void => {
        clearInterval(beat)
        clearTimeout(timeout)
        this.#waiters.delete(waiter)
        resolve(changed)
      }
      const waiter = {
        caller,
        approval: approval.id,
        look: (changed: boolean) => (changed || over()) && finish(changed),
      }
      this.#waiters.add(waiter)
      this.follow(caller.runId)
    })
  }

  async #run(): Promise<void> {
    this.#running = true
    for (let looks = 1; this.#followed.size + this.#waiters.size > 0; looks++) {
      await sleep(LOOK_INTERVAL_MS, undefined, { ref: false })
      if (this.#stopped) return
      const byRun = new Map<string, Waiter[]>()
      for (const it of this.#waiters) byRun.set(it.caller.runId, [...(byRun.get(it.caller.runId) ?? []), it])
      await Promise.all([...byRun].map(([id, waiters]) => this.#look(id, waiters)))
      const due = looks % LOOKS_IN_A_SECOND === 0 ? this.#followed.keys() : this.unforwarded.values()
      await Promise.all([...new Set(due)].map((id) => this.sweep(id)))
    }
    this.#running = false
  }

  /** One read serves all the calls that wait in a run. While the store is down they go on waiting. */
  async #look(runId: string, waiters: Waiter[]): Promise<void> {
    const { store, clock } = this.#current()
    const draft = new Draft(store, RUN_SPACE + runId)
    const agentsOf = ({ caller }: Waiter) => caller.storeFields.links.map(({ agent }) => agent)
    const read = await draft.load([fields.run, OPEN_HOLDS, ...new Set(waiters.flatMap(agentsOf))]).then(
      () => true,
      () => false,
    )
    const holds = draft.get(OPEN_HOLDS) ?? []
    const pending = new Set(holds.filter((it) => it.status === 'pending' && it.expiresAt > clock()).map(({ id }) => id))
    const runEnded = draft.get(fields.run)?.endedAt !== undefined
    for (const waiter of waiters) {
      const ended = runEnded || agentsOf(waiter).some((agent) => draft.get(agent)?.endedAt !== undefined)
      waiter.look(read && (ended || !pending.has(waiter.approval)))
    }
  }
}
