import { clipText } from '../../../audit/entry.ts'
import type { Approval } from '../../../model/approval.ts'
import { RemitError } from '../../../model/errors.ts'
import type { History } from '../../../observe/history/history.ts'
import { type SeenRun, seenAgents, seenRun, seenRuns } from '../../../observe/history/reading.ts'
import type { Overview, RunPage, RunRow } from '../../../observe/shapes.ts'
import type { RunSummary } from '../../../runs/directory.ts'
import { fields, RUN_SPACE } from '../../../runs/records.ts'
import type { Runtime } from '../../../runtime/runtime.ts'
import { throttled } from '../throttled.ts'
import { agentAccess, type SpentNarrowing } from './agent-access.ts'
import { agentTree } from './agent-tree.ts'

const LISTED_RUNS = 50
/** Of the store's runs, which the history may not have seen. */
const SEARCHED_RUNS = 1000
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
    this.#newest = throttled(async () => (await runtime.current().directory.list()).slice(0, SEARCHED_RUNS))
    this.#pending = async () => (await runtime.current().approvals.list()).filter(({ status }) => status === 'pending')
  }

  /** Runs that wait for a person first, then the latest active. */
  async list(search: string): Promise<Pick<Overview, 'runs' | 'more'>> {
    const history = this.#history
    const words = search.toLowerCase()
    const matches = (
      id: string,
      { run, user, instruction }: Pick<RunSummary, 'run' | 'user' | 'instruction'>,
    ): boolean => id.startsWith(words) || `${run}\n${user}\n${instruction ?? ''}`.toLowerCase().includes(words)
    const pending = await this.#pending()
    const times = new Map<string, number>()
    for (const run of await this.#newest()) if (matches(run.id, run)) times.set(run.id, run.started_at * 1000)
    for (const { id, at } of history?.read((db) => seenRuns(db, search, LISTED_RUNS + 1)) ?? []) times.set(id, at)
    for (const held of pending) if (matches(held.run_id, held)) times.set(held.run_id, Number.MAX_SAFE_INTEGER)

    const ids = [...times].sort((a, b) => b[1] - a[1]).slice(0, LISTED_RUNS)
    const summaries = await Promise.all(ids.map(([id]) => this.#runtime.current().directory.byId(id)))
    const runs = ids.flatMap(([id], i) => {
      const row = rowOf(id, summaries[i], this.#seen(id), pending)
      return row ? [{ ...row, instruction: row.instruction && clipText(row.instruction, LISTED_INSTRUCTION) }] : []
    })
    return { runs, more: times.size > LISTED_RUNS }
  }

  async page(id: string): Promise<RunPage> {
    const { directory, policies, clock } = this.#runtime.current()
    const history = this.#history
    const [summary, pending] = await Promise.all([this.#runtime.current().directory.byId(id), this.#pending()])
    const seen = this.#seen(id)
    const row = rowOf(id, summary, seen, pending)
    if (!row) throw new RemitError('not-found', `There is no run ${id}. It may be past run_retention.`)
    const agents = agentTree({
      runId: id,
      runStatus: row.status,
      stored: summary ? (await directory.show(summary)).agents : [],
      seen: history?.read((db) => seenAgents(db, id)) ?? [],
      accessOf: agentAccess(policies, summary ? await this.#narrowings(summary) : []),
    })
    return {
      now: clock(),
      run: {
        ...row,
        issuer: summary?.issuer ?? seen?.about[3] ?? '',
        started_at: summary && summary.started_at * 1000,
      },
      narrowings:
        summary?.narrowings.map(({ id, grant, by, lifted_at }) => ({ id, grant, by, lifted: !!lifted_at })) ?? [],
      held: pending.filter((it) => it.run_id === id).map((it) => ({ ...it, expires_at: it.expires_at * 1000 })),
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
