import { stringifyExact } from '../json/exact.ts'
import type { Change, Store } from '../store/store.ts'
import type { Field } from './records.ts'

/** A snapshot of some fields of one space, and changes to it that apply only if the snapshot still holds. */
export class Draft {
  readonly #store: Store
  readonly #space: string
  readonly #values = new Map<string, string | undefined>()
  readonly #set = new Map<string, string | undefined>()
  readonly #add: Change['add'] = []
  #counters: readonly string[] = []
  #undoable: readonly string[] | undefined

  constructor(store: Store, space: string) {
    this.#store = store
    this.#space = space
  }

  /**
   * Takes the snapshot, reading earlier fields again so that all come from one moment.
   * Counters may move before the commit: their maximum guards them, so parallel calls never conflict over a budget.
   */
  async load(fields: readonly string[], counters: readonly string[] = []): Promise<void> {
    this.#counters = this.#counters.length === 0 ? counters : [...this.#counters, ...counters]
    const names = [...fields, ...counters]
    for (const name of this.#values.keys()) if (!names.includes(name)) names.push(name)
    await this.#read(names)
  }

  /** Reads more fields and keeps the earlier ones as they were, so that a commit still checks what was acted on. */
  async extend(fields: readonly string[]): Promise<void> {
    const names = [...new Set(fields)].filter((field) => !this.has(field))
    if (names.length > 0) await this.#read(names)
  }

  has(field: string): boolean {
    return this.#values.has(field)
  }

  get<T>(field: Field<T>, parse: (json: string) => T = JSON.parse): T | undefined {
    const json = this.#set.has(field) ? this.#set.get(field) : this.#values.get(field)
    return json === undefined ? undefined : parse(json)
  }

  put<T>(field: Field<T>, value: T | undefined): void {
    this.#set.set(field, value === undefined ? undefined : stringifyExact(value))
  }

  /** Adds one to a counter, however many maximums it is charged under. */
  count(field: Field<number>, max: number | undefined): void {
    const earlier = this.#add.find((it) => it.field === field)
    if (!earlier) this.#add.push({ field, by: 1, max })
    else if (max !== undefined) earlier.max = Math.min(earlier.max ?? max, max)
  }

  get changed(): boolean {
    return this.#set.size > 0 || this.#add.length > 0
  }

  /** False on a conflict. With nothing to change the snapshot itself was the atomic step. */
  async commit(keepUntil: number, essential = false): Promise<boolean> {
    if (!this.changed) return true
    const expect = new Map([...this.#values].filter(([field]) => !this.#counters.includes(field)))
    return this.#store.commit(this.#space, { expect, set: this.#set, add: this.#add, keepUntil, essential })
  }

  /** From now on, `undo` takes back only the counters and these fields. */
  limitUndoTo(fields: readonly string[]): void {
    this.#undoable = fields
  }

  /** Takes back a commit, unless a later one has built on it. */
  async undo(keepUntil: number): Promise<void> {
    if (!this.changed) return
    const expect = new Map([...this.#set].filter(([field]) => this.#undoable?.includes(field) ?? true))
    const set = new Map([...expect.keys()].map((field) => [field, this.#values.get(field)]))
    const add = this.#add.map(({ field, by }) => ({ field, by: -by }))
    await this.#store.commit(this.#space, { expect, set, add, keepUntil, essential: true })
  }

  async #read(names: readonly string[]): Promise<void> {
    const values = await this.#store.read(this.#space, names)
    let i = 0
    for (const name of names) this.#values.set(name, values[i++])
  }
}
