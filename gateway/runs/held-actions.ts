import { parseExact } from '../json/exact.ts'
import type { Action } from '../model/action.ts'
import type { HeldAction } from '../model/approval.ts'
import type { Principal } from '../model/chain.ts'
import type { Store } from '../store/store.ts'
import { Draft } from './draft.ts'
import type { Field } from './records.ts'

const APPROVAL_SPACE = 'approval:'
const HELD: Field<HeldAction> = 'held'
const WHOLE_ARGUMENTS: Field<unknown> = 'arguments'
const REPLAY: Field<Replay> = 'replay'

/** Who asked for what, as a policy reads it. The action has no arguments. */
export interface Replay {
  principal: Principal
  action: Action
}

export interface Description {
  held: HeldAction
  replay: Replay
  /** All of the arguments and their length, where `held` has them shortened. */
  whole?: { arguments: unknown; size: number }
}

/** What each approval is for. Each has a space of its own, so that it can be found by its id alone. */
export class HeldActions {
  readonly #store: Store
  /** The run of each approval that the last listing found, which saves reading it again. */
  #runOf = new Map<string, string | undefined>()

  constructor(store: Store) {
    this.#store = store
  }

  async write(id: string, { held, replay, whole }: Description, keepUntil: number): Promise<void> {
    const draft = new Draft(this.#store, APPROVAL_SPACE + id)
    draft.put(HELD, held)
    draft.put(REPLAY, replay)
    if (whole) draft.put(WHOLE_ARGUMENTS, whole.arguments)
    await draft.commit(keepUntil)
  }

  async read(id: string, whole = false): Promise<HeldAction | undefined> {
    if (!/^ap-[0-9a-f]{16}$/.test(id)) return undefined
    const draft = new Draft(this.#store, APPROVAL_SPACE + id)
    await draft.load(whole ? [HELD, WHOLE_ARGUMENTS] : [HELD])
    const held = draft.get<HeldAction>(HELD, parseExact)
    const all = draft.get<unknown>(WHOLE_ARGUMENTS, parseExact)
    return held && all !== undefined ? { ...held, arguments: all, cut: undefined } : held
  }

  /** Undefined for an approval that release 0.1.0 opened, since it kept no `Replay`. */
  async replay(id: string): Promise<Replay | undefined> {
    const draft = new Draft(this.#store, APPROVAL_SPACE + id)
    await draft.load([REPLAY])
    return draft.get(REPLAY)
  }

  /** The runs that have, or lately had, an approval. */
  async runs(): Promise<string[]> {
    const ids = (await this.#store.spaces(APPROVAL_SPACE)).map((space) => space.slice(APPROVAL_SPACE.length))
    const runOf = async (id: string) => [id, this.#runOf.get(id) ?? (await this.read(id))?.run_id] as const
    this.#runOf = new Map(await Promise.all(ids.map(runOf)))
    return [...new Set(this.#runOf.values())].filter((it) => it !== undefined)
  }
}
