import { RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import { type HeldLabel, joinLabels } from '../model/labels.ts'
import { maxAgeOf, type OperatorLimits } from '../model/limits.ts'
import type { Clock } from '../model/runtime.ts'
import type { RunPosition, RunQuery, Store } from '../store/store.ts'
import { Draft } from './draft.ts'
import {
  AGENT_FIELD,
  type AgentDescription,
  type Field,
  fields,
  RUN_SPACE,
  type RunDescription,
  type RunIdentity,
} from './records.ts'

// Times in these views are seconds since the epoch, as in a token.

export type Status = 'active' | 'expired' | 'ended'

export interface RunSummary extends RunIdentity {
  id: string
  instruction?: string
  status: Status
  revoked_by?: string
  started_at: number
  expires_at: number
  subagents: number
  narrowings: {
    id: string
    grant: Grant
    by: string
    words?: string
    summary?: string
    at: number
    lifted_at?: number
  }[]
}

export interface AgentView extends AgentDescription {
  path: string[]
  status: Status
  revoked_by?: string
  /** These three are absent for an agent that was ended before it was seen. */
  number?: number
  started_at?: number
  expires_at?: number
  /** Counted only under a budget. */
  calls: number
  own_calls: number
  /** The narrowings that it was launched under. */
  narrowings: string[]
  /** Absent when it holds none. */
  labels?: readonly HeldLabel[]
  quarantine?: true
}

export interface RunDetail extends RunSummary {
  /** Each parent before its children, and siblings by number. */
  agents: AgentView[]
  /** The labels that every agent holds, even one that has not acted yet. */
  labels?: readonly HeldLabel[]
}

export interface ListOptions {
  limit?: number
  after?: string
  user?: string
}

export interface RunList {
  runs: RunSummary[]
  /** Absent on the last page. */
  next?: string
}

export const MAX_PAGE = 1000
/** The start and the id of a page's last run. */
export const CURSOR = /^(\d{1,15}(?:\.\d+)?)-([0-9a-f]{32})$/
/** Enough to tell one match from several, even if some have just expired. */
const MAX_MATCHES = 100
const READ_BATCH = 100

/** Runs as an operator sees them. */
export class RunDirectory {
  readonly #store: Store
  readonly #limits: OperatorLimits
  readonly #clock: Clock

  constructor(store: Store, limits: OperatorLimits, clock: Clock) {
    this.#store = store
    this.#limits = limits
    this.#clock = clock
  }

  /** One page, newest first. `after` is the `next` of the page before. */
  async list({ limit = MAX_PAGE, after, user }: ListOptions = {}): Promise<RunList> {
    const positions = await this.#find({ limit: limit + 1, user, after: after ? positionAt(after) : undefined })
    const last = positions.length > limit ? positions[limit - 1] : undefined
    return { runs: await this.#read(positions.slice(0, limit)), next: last && `${last.startedAt}-${last.id}` }
  }

  /** A few of the runs that have this name. */
  async named(name: string, user?: string): Promise<RunSummary[]> {
    return this.#read(await this.#find({ name, user, limit: MAX_MATCHES }))
  }

  /** Finds a run by its id, the start of its id, or its name. */
  async find(reference: string): Promise<RunSummary> {
    const exact = /^[0-9a-f]{32}$/.test(reference) && (await this.byId(reference))
    if (exact) return exact
    const positions = await this.#find({ name: reference, limit: MAX_MATCHES })
    if (/^[0-9a-f]{6,31}$/.test(reference))
      positions.push(...(await this.#find({ idPrefix: reference, limit: MAX_MATCHES })))
    const [run, ...others] = await this.#read(positions)
    if (!run)
      throw new RemitError('not-found', `There is no run ${reference}. A run is known from its first allowed call.`)
    if (others.length === 0) return run
    const choices = [run, ...others].slice(0, 10).map(({ id, user }) => `${id} (${user})`)
    throw new RemitError('conflict', `Several runs match ${reference}. Use an id: ${choices.join(', ')}.`)
  }

  #find(query: RunQuery): Promise<RunPosition[]> {
    return this.#store.findRuns?.(query) ?? scanRuns(this.#store, query)
  }

  async #read(positions: RunPosition[]): Promise<RunSummary[]> {
    const ids = [...new Set(positions.map(({ id }) => id))]
    return (await inBatches(ids, (id) => this.byId(id))).filter((run) => run !== undefined)
  }

  async show(run: RunSummary): Promise<RunDetail> {
    const all = await this.#store.readAll(RUN_SPACE + run.id)
    const get = <T>(field: Field<T>): T | undefined => JSON.parse(all.get(field) ?? 'null') ?? undefined
    const paths: string[][] = [...all.keys()].flatMap((it) =>
      it.startsWith(AGENT_FIELD) ? [JSON.parse(it.slice(AGENT_FIELD.length))] : [],
    )
    const agents = paths.map((path) => {
      const fromRoot = path.map((_, i) => path.slice(0, i + 1))
      const records = fromRoot.map((it) => get(fields.agent(it)))
      const expiry = Math.min(...fromRoot.map((it) => this.#expiry(it, get)))
      const ended = run.status === 'ended' || records.some((it) => it?.endedAt !== undefined)
      const admission = records.at(-1)?.admission
      const labels = joinLabels(records.at(-1)?.labels ?? [], get(fields.run)?.labels)
      const view: AgentView = {
        path,
        ...get(fields.agentDescription(path)),
        revoked_by: records.at(-1)?.revokedBy,
        status: ended ? 'ended' : this.#statusAt(expiry),
        ...(admission && { number: admission.number, started_at: seconds(admission.since), expires_at: expiry }),
        labels: labels.length > 0 ? labels : undefined,
        quarantine: admission?.quarantine,
        calls: get(fields.calls(path)) ?? 0,
        own_calls: get(fields.ownCalls(path)) ?? 0,
        narrowings: admission?.narrowings ?? [],
      }
      const order = records.map((it, i) => `${String(it?.admission?.number ?? 1e9).padStart(10)}${path[i]}\0`)
      return { view, order: order.join('') }
    })
    return {
      ...run,
      labels: get(fields.run)?.labels,
      agents: agents.sort((a, b) => (a.order < b.order ? -1 : 1)).map(({ view }) => view),
    }
  }

  #expiry(path: string[], get: <T>(field: Field<T>) => T | undefined): number {
    const admission = get(fields.agent(path))?.admission
    if (!admission) return Infinity
    const maxAge = path.length > 1 ? maxAgeOf(this.#limits, get(fields.agentDescription(path))?.type) : Infinity
    return Math.min(admission.exp, seconds(admission.since) + maxAge)
  }

  /** Undefined for a run that is not in the store, as a wholly refused one is not. */
  async byId(id: string): Promise<RunSummary | undefined> {
    const draft = new Draft(this.#store, RUN_SPACE + id)
    await draft.load([fields.run, fields.runDescription, fields.subagents])
    const [run, description] = [draft.get(fields.run), draft.get(fields.runDescription)]
    if (!run || !description) return undefined
    const { startedAt, ...identity } = description
    return {
      id,
      ...identity,
      status: run.endedAt === undefined ? this.#statusAt(run.exp) : 'ended',
      revoked_by: run.revokedBy,
      started_at: seconds(startedAt),
      expires_at: run.exp,
      subagents: draft.get(fields.subagents) ?? 0,
      narrowings: run.narrowings.map(({ at, liftedAt, supersededAt: _, ...it }) => ({
        ...it,
        at: seconds(at),
        lifted_at: liftedAt && seconds(liftedAt),
      })),
    }
  }

  #statusAt(expiry: number): Status {
    return expiry * 1000 > this.#clock() ? 'active' : 'expired'
  }
}

function seconds(milliseconds: number): number {
  return Math.floor(milliseconds / 1000)
}

function positionAt(cursor: string): RunPosition {
  const [, startedAt, id = ''] = CURSOR.exec(cursor) ?? []
  return { id, startedAt: Number(startedAt) }
}

/** Answers a query by reading every run, for an embedder's store that has no index. */
async function scanRuns(store: Store, { name, user, idPrefix = '', after, limit }: RunQuery): Promise<RunPosition[]> {
  const spaces = (await store.spaces(RUN_SPACE)).filter((it) => it.startsWith(RUN_SPACE + idPrefix))
  const found = await inBatches(spaces, async (space) => {
    const [json] = await store.read(space, [fields.runDescription])
    const about: RunDescription | undefined = json && JSON.parse(json)
    const matches = about && (name ?? about.run) === about.run && (user ?? about.user) === about.user
    return matches ? [{ id: space.slice(RUN_SPACE.length), startedAt: about.startedAt }] : []
  })
  const newestFirst = (a: RunPosition, b: RunPosition): number =>
    b.startedAt - a.startedAt || Number(a.id < b.id) - Number(a.id > b.id)
  return found
    .flat()
    .filter((it) => !after || newestFirst(after, it) < 0)
    .sort(newestFirst)
    .slice(0, limit)
}

async function inBatches<T>(items: string[], read: (item: string) => Promise<T>): Promise<T[]> {
  const results: T[] = []
  for (let i = 0; i < items.length; i += READ_BATCH) {
    // A store may answer without ever yielding, and calls must not wait for a long list.
    if (i > 0) await new Promise(setImmediate)
    results.push(...(await Promise.all(items.slice(i, i + READ_BATCH).map(read))))
  }
  return results
}
