// Decides when a caller with an open stream must be checked again, so that idle streams cost almost nothing.
import type { Caller } from '../caller/caller.ts'
import { type Deciding, recheck } from '../decide/admit.ts'
import type { Reason } from '../model/decision.ts'
import { maxAgeOf, type OperatorLimits } from '../model/limits.ts'
import type { Store } from '../store/store.ts'

/** The parts of a snapshot that checking needs. */
export interface Checking extends Deciding {
  config: OperatorLimits
  store: Store
  issuers: ReadonlyMap<string, { keys(): unknown }>
  authenticate(token: string, upstream?: string): Promise<Caller>
}

/** This space counts the ends of runs and agents, in one field for each first byte of a run's id. */
const ENDS = 'ends'
const KEEP_ENDS_MS = 86_400_000

/** Tells every gateway on the store that something in this run has ended. */
export async function announceEnd({ store, clock }: Checking, runId: string): Promise<void> {
  const change = { expect: new Map(), set: new Map(), add: [{ field: groupOf(runId), by: 1 }], essential: true }
  // If this fails, the others still find the end when its streams' turn comes.
  await store.commit(ENDS, { ...change, keepUntil: clock() + KEEP_ENDS_MS }).catch(() => {})
}

/** Notices what may have changed a caller's standing from one look to the next, with a single read of the store. */
export class Changes {
  #ends = new Map<string, string>()
  #trusted: unknown[] = []

  /** Returns a test of whether a run's callers are affected. All are after a reload or a change of keys. Throws on a fault. */
  async look(now: Checking): Promise<(runId: string) => boolean> {
    const [before, ends] = [this.#ends, await now.store.readAll(ENDS)]
    const trusted = [now, ...[...now.issuers.values()].map((it) => it.keys())]
    const all = trusted.some((it, i) => it !== this.#trusted[i])
    this.#ends = ends
    this.#trusted = trusted
    const changed = new Set([...ends.keys(), ...before.keys()].filter((it) => ends.get(it) !== before.get(it)))
    return (runId) => all || (changed.size > 0 && changed.has(groupOf(runId)))
  }
}

/** Why a caller may no longer listen, and when time alone could next change that. Throws on a fault. */
export async function standingOf(now: Checking, caller: Caller): Promise<{ reasons: Reason[]; until: number }> {
  const { reasons, state } = await recheck(now, caller)
  const times = state.links.flatMap(({ link, admission }, i) => [
    Math.max(link.exp, admission?.exp ?? 0) * 1000,
    i > 0 ? (admission?.since ?? state.now) + maxAgeOf(now.config, link.type) * 1000 : Infinity,
  ])
  return { reasons, until: Math.min(...[...times, caller.principal.expiresAt * 1000].filter((it) => it > state.now)) }
}

function groupOf(runId: string): string {
  return runId.slice(0, 2)
}
