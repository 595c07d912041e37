import { clipText } from '../../../audit/entry.ts'
import type { Approval } from '../../../model/approval.ts'
import { RemitError } from '../../../model/errors.ts'
import type { History } from '../../../observe/history/history.ts'
import { type SeenRun, seenAgents, seenRun, seenRuns } from '../../../observe/history/reading.ts'
import type { Overview, RunPage, RunRow } from '../../../observe/shapes.ts'
import type { RunSummary } from '../../../runs/directory.ts'
import { fields, RUN_SPACE } from '../../../runs/records.ts'
import type { Runtime } from '../../../runtime/runtime.ts'
import { hasRole, maySee, maySeeApproval, type Operator, type Owned } from '../operator.ts'
import { throttled } from '../throttled.ts'
import { agentAccess, type SpentNarrowing } from './agent-access.ts'
import { agentTree } from './agent-tree.ts'
import { heldRows } from './held-rows.ts'

const LISTED_RUNS = 50
/** How many of the store's newest runs are searched, since the history may not have seen them. */
const SEARCHED_RUNS = 1000
const MAX_WORDS = 10
const LISTED_INSTRUCTION = 200

/** Joins what the store says now with what the history saw. */
export class RunViews {
  readonly #runtime: Runtime
  readonly #history: History | undefined
  readonly #newest: () => Promise<RunSummary[]>
  readonly #pending: () => Promise<Approval[]>

  constructor(runtime: Runtime, history: History | undefined) {
    this.#runtime = runtime
    this.#history = history
    this.#newest = throttled(async () => (await runtime.current().directory.list({ limit: SEARCHED_RUNS })).runs)
    this.#pending = async () => (await runtime.current().approvals.list()).filter(({ status }) => status === 'pending')
  }

  /** Runs that wait for a person first, then the latest active. */
  async list(operator: Operator, search: string): Promise<Pick<Overview, 'runs' | 'more' | 'pending'>> {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean).slice(0, MAX_WORDS)
    const matches = (id: string, it: Pick<RunSummary, 'run' | 'user' | 'instruction'> & Owned): boolean => {
      const text = `${it.run}\n${it.user}\n${it.instruction ?? ''}`.toLowerCase()
      return maySee(operator, it) && words.every((word) => id.startsWith(word) || text.includes(word))
    }
    const pending = (await this.#pending()).filter((it) => maySeeApproval(operator, it))
    const user = hasRole(operator, 'viewer') ? undefined : operator.name
    const seen = this.#history?.read((db) => seenRuns(db, words, LISTED_RUNS + 1, user)) ?? []
    const times = new Map<string, number>()
    for (const run of await this.#newest()) if (matches(run.id, run)) times.set(run.id, run.started_at * 1000)
    for (const it of seen) if (maySee(operator, ownerOf(it))) times.set(it.id, it.at)
    for (const held of pending) if (matches(held.run_id, held)) times.set(held.run_id, Number.MAX_SAFE_INTEGER)

    const ids = [...times].sort((a, b) => b[1] - a[1]).slice(0, LISTED_RUNS)
    const summaries = await Promise.all(ids.map(([id]) => this.#runtime.current().directory.byId(id)))
    const runs = ids.flatMap(([id], i) => {
      const row = rowOf(id, summaries[i], this.#seen(id), pending)
      return row ? [{ ...row, instruction: row.instruction && clipText(row.instruction, LISTED_INSTRUCTION) }] : []
    })
    return { runs, more: times.size > LISTED_RUNS, pending: pending.length }
  }

  async maySee(operator: Operator, id: string): Promise<boolean> {
    if (hasRole(operator, 'viewer')) return true
    const seen = this.#seen(id)
    const owner = seen ? ownerOf(seen) : await this.#runtime.current().directory.byId(id)
    return owner !== undefined && operator.owns(owner)
  }

  async page(operator: Operator, id: string): Promise<RunPage> {
    const now = this.#runtime.current()
    const { directory, approvals, policies, clock } = now
    const history = this.#history
    const [summary, open] = await Promise.all([directory.byId(id), approvals.openIn(id)])
    const pending = open.filter(({ status }) => status === 'pending')
    const seen = this.#seen(id)
    const row = rowOf(id, summary, seen, pending)
    if (!row) throw noSuchRun()
    const agents = agentTree({
      runId: id,
      runStatus: row.status,
      stored: summary ? (await directory.show(summary)).agents : [],
      seen: history?.read((db) => seenAgents(db, id)) ?? [],
      asking: open,
      accessOf: agentAccess(policies, summary ? await this.#narrowings(summary) : []),
    })
    return {
      now: clock(),
      run: {
        ...row,
        issuer: summary?.issuer ?? seen?.about[3] ?? '',
        started_at: summary && summary.started_at * 1000,
        revoked_by: summary?.revoked_by,
      },
      changeable: hasRole(operator, 'admin'),
      narrowings: summary?.narrowings.map(({ at: _, lifted_at, ...it }) => ({ ...it, lifted: !!lifted_at })) ?? [],
      held: await heldRows(now, operator, pending),
      standing: await heldRows(
        now,
        operator,
        open.filter(({ scope }) => scope === 'agent'),
      ),
      agents,
    }
  }

  #seen(id: string): SeenRun | undefined {
    return this.#history?.read((db) => seenRun(db, id))
  }

  async #narrowings({ id: runId, narrowings }: RunSummary): Promise<SpentNarrowing[]> {
    if (narrowings.length === 0) return []
    const counters = narrowings.map(({ id }) => fields.narrowedCalls(id))
    const spent = await this.#runtime.current().store.read(RUN_SPACE + runId, counters)
    return narrowings.map(({ id, grant, lifted_at }, i) => ({
      id,
      grant,
      lifted: !!lifted_at,
      spent: Number(spent[i] ?? 0),
    }))
  }
}

/** Another user's run reads the same as one that does not exist. */
export function noSuchRun(): RemitError {
  return new RemitError('not-found', 'There is no such run that you may see. It may be past run_retention.')
}

function ownerOf({ about: [, user, , issuer] }: SeenRun): Owned {
  return { user, issuer }
}

function rowOf(
  id: string,
  summary: RunSummary | undefined,
  seen: SeenRun | undefined,
  pending: Approval[],
): RunRow | undefined {
  if (!summary && !seen) return undefined
  const [run = '', user = '', instruction] = seen?.about ?? []
  return {
    id,
    run: summary?.run ?? run,
    user: summary?.user ?? user,
    // A host's user goes on talking, and the history has their latest words.
    instruction: instruction ?? summary?.instruction,
    status: summary?.status ?? (seen?.allowed ? 'expired' : 'unadmitted'),
    last_at: seen?.at ?? (summary?.started_at ?? 0) * 1000,
    subagents: summary?.subagents ?? 0,
    allowed: seen?.allowed ?? 0,
    denied: seen?.denied ?? 0,
    held: seen?.held ?? 0,
    pending: pending.filter((it) => it.run_id === id).length,
  }
}
