import { RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import { Draft } from './draft.ts'
import { fields, type Narrowing, RUN_SPACE, type RunRecord } from './records.ts'
import { CONFLICT, Retrier } from './retry.ts'
import { keepUntil, type RunMember, type RunSettings, RunState } from './run-state.ts'

/** Every call reads all of its run's narrowings, lifted ones too. */
const MAX_NARROWINGS = 100
const MAX_UNSEEN_ENDED = 10_000

/** Reads and changes what is remembered about runs. */
export class Runs {
  readonly #store: Store
  readonly #settings: RunSettings
  readonly #clock: Clock
  readonly #retrier = new Retrier()

  constructor(store: Store, settings: RunSettings, clock: Clock) {
    this.#store = store
    this.#settings = settings
    this.#clock = clock
  }

  /** Hands `work` the run's state, and commits what it staged. On a conflict `work` runs again, on a fresh reading. */
  transact<T>(caller: RunMember, work: (state: RunState) => T | Promise<T>, more?: readonly string[]): Promise<T> {
    const id = caller.runId
    return this.#retrier.run(id, async () => {
      const draft = new Draft(this.#store, RUN_SPACE + id)
      const state = new RunState(draft, caller, this.#settings, this.#clock())
      await state.load(more)
      const result = await work(state)
      return (await draft.commit(state.keepUntil)) ? result : CONFLICT
    })
  }

  /** As `transact`, for fields that a door keeps in a run's space. The run need not be known yet. */
  amend<T>(caller: RunMember, wanted: string[], work: (draft: Draft) => T | Promise<T>): Promise<T> {
    const id = caller.runId
    return this.#retrier.run(id, async () => {
      const draft = new Draft(this.#store, RUN_SPACE + id)
      await draft.load(wanted)
      const result = await work(draft)
      return (await draft.commit(keepUntil(caller.principal.expiresAt, this.#settings))) ? result : CONFLICT
    })
  }

  /** The narrowings that have not been lifted. Undefined for a run that is not known. */
  async narrowingsOf(id: string): Promise<Narrowing[] | undefined> {
    const draft = new Draft(this.#store, RUN_SPACE + id)
    await draft.load([fields.run])
    return draft.get(fields.run)?.narrowings.filter(({ liftedAt }) => liftedAt === undefined)
  }

  /** Changes a run that is known, even in a full store. `work` edits the draft, in which `wanted` has been read. */
  edit<T>(id: string, wanted: string[], work: (draft: Draft, run: RunRecord, now: number) => T): Promise<T> {
    return this.#retrier.run(id, async () => {
      const draft = new Draft(this.#store, RUN_SPACE + id)
      await draft.load([fields.run, ...wanted])
      const run = draft.get(fields.run)
      if (!run) throw new RemitError('not-found', `There is no run ${id}.`)
      const result = work(draft, run, this.#clock())
      return (await draft.commit(keepUntil(run.exp, this.#settings), true)) ? result : CONFLICT
    })
  }

  /** The task that an agent was launched with, masked. */
  taskOf(id: string, path: readonly string[]): Promise<string | undefined> {
    const field = fields.agentDescription(path)
    return this.edit(id, [field], (draft) => draft.get(field)?.task)
  }

  endRun(id: string, revokedBy?: string): Promise<void> {
    return this.edit(id, [], (draft, run, now) => draft.put(fields.run, { endedAt: now, revokedBy, ...run }))
  }

  /** An agent's descendants end with it, since each of their calls checks every ancestor. */
  endAgent(id: string, path: readonly string[], revokedBy?: string): Promise<void> {
    const agent = fields.agent(path)
    const siblings = fields.children(path.slice(0, -1))
    return this.edit(id, [agent, siblings, fields.unseenEnded], (draft, _, now) => {
      const record = draft.get(agent)
      if (!record) {
        const unseen = (draft.get(fields.unseenEnded) ?? 0) + 1
        if (unseen > MAX_UNSEEN_ENDED) throw full(`ended ${MAX_UNSEEN_ENDED} agents that never made a call`)
        draft.put(fields.unseenEnded, unseen)
      }
      const finished = revokedBy === undefined && (record?.endedAt === undefined || record.finished)
      draft.put(agent, { endedAt: now, revokedBy, ...record, finished })
      const children = draft.get(siblings)
      if (children) draft.put(siblings, { ...children, slots: children.slots.filter(([it]) => it !== path.at(-1)) })
    })
  }

  /** Returns the narrowing's id. The same grant twice is one narrowing, unless only one of them is the user's to lift. */
  narrow(
    id: string,
    grant: Grant,
    by: Narrowing['by'],
    said: Pick<Narrowing, 'words' | 'summary' | 'unclear' | 'untilAgreed'> = {},
  ): Promise<string> {
    return this.edit(id, [], (draft, run, at) => {
      const same = run.narrowings.find(
        (it) =>
          !it.liftedAt && (it.by === 'user') === (by === 'user') && JSON.stringify(it.grant) === JSON.stringify(grant),
      )
      if (same && by === 'user') {
        // The user has said it again, and their latest words say how firmly it binds.
        Object.assign(same, said, { supersededAt: undefined })
        draft.put(fields.run, run)
      }
      if (same) return same.id
      if (run.narrowings.length >= MAX_NARROWINGS) throw full(`been narrowed ${MAX_NARROWINGS} times`)
      const narrowing = { id: `n${run.narrowings.length + 1}`, grant, at, by, ...said }
      draft.put(fields.run, { ...run, narrowings: [...run.narrowings, narrowing] })
      return narrowing.id
    })
  }

  /** Notes a newer prompt, which restated only these narrowings. Returns the user's others that are still in force. */
  supersede(id: string, restated: string[]): Promise<Narrowing[]> {
    return this.edit(id, [], (draft, run, now) => {
      const earlier = run.narrowings.filter((it) => it.by === 'user' && !it.liftedAt && !restated.includes(it.id))
      for (const narrowing of earlier) narrowing.supersededAt ??= now
      if (earlier.length > 0) draft.put(fields.run, run)
      return earlier
    })
  }

  lift(id: string, narrowingId: string): Promise<void> {
    return this.edit(id, [], (draft, run, now) => {
      const narrowing = run.narrowings.find((it) => it.id === narrowingId)
      if (!narrowing) throw new RemitError('not-found', `Run ${id} has no narrowing ${narrowingId}.`)
      narrowing.liftedAt ??= now
      draft.put(fields.run, run)
    })
  }
}

function full(what: string): RemitError {
  return new RemitError('conflict', `This run has ${what}, which is the limit. End the run, and start another.`)
}
