import { statSync } from 'node:fs'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import type Database from 'libsql'
import { messageOf, RemitError, StoreFullError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import { DiskReserve } from './disk-reserve.ts'
import { ReadCache } from './read-cache.ts'
import { connect, limitSize, PAGE_BYTES, SQL, SWEEP_BATCH } from './sqlite-schema.ts'
import { SteadyClock, type SteadyState } from './steady-clock.ts'
import { type Change, RUN_SPACE, type RunPosition, type RunQuery, type Store, unavailable } from './store.ts'

export interface SqliteOptions {
  path: string
  maxBytes: number
  clock: Clock
}

/** How long a change waits for another process's lock. The thread serves others meanwhile. */
const LOCK_WAIT_MS = 1000
const ESSENTIAL_LOCK_WAIT_MS = 5000
const OPEN_ATTEMPTS = 20
const SWEEP_INTERVAL_MS = 10_000
/** How far past its limit essential changes may grow the file. */
const RESERVE_BYTES = 64 * 1024 * 1024
/** A large change can fail while small ones still fit, so health remembers a failure for this long. */
const FULL_REMEMBERED_MS = 10_000
const BEFORE_EVERY_RUN: RunPosition = { id: '', startedAt: Number.MAX_SAFE_INTEGER }

type Query = keyof typeof SQL
type Row = { json: string }
// Binding anything else, such as a boolean, aborts the process.
type Bound = (string | number)[]

const isLocked = (error: unknown): boolean => /locked|busy/i.test(messageOf(error))
const isFull = (error: unknown): boolean => /is full/.test(messageOf(error))
/** A quota, or a disk that fills while the write-ahead log's index grows, shows as an I/O error. */
const mayNeedRoom = (error: unknown): boolean => isFull(error) || /disk I\/O/.test(messageOf(error))

export async function openSqlite(options: SqliteOptions): Promise<Store> {
  const { path, maxBytes } = options
  const reserve = path === ':memory:' ? undefined : new DiskReserve(path)
  for (let attempt = 1; ; attempt++) {
    try {
      const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs
      return new SqliteStore(connect(path, maxBytes), options, reserve, writtenAt)
    } catch (error) {
      if (error instanceof RemitError) throw error
      // Processes that create the file at the same moment can fail in spite of the busy timeout.
      const mayPass = isLocked(error) || (mayNeedRoom(error) && reserve?.release())
      if (attempt === OPEN_ATTEMPTS || !mayPass) throw unavailable(`${path}: ${messageOf(error)}`)
      await sleep(Math.random() * 50)
    }
  }
}

class SqliteStore implements Store {
  readonly #db: Database.Database
  readonly #clock: Clock
  /** A space reads as empty once `#clock` passes its time, and is erased only once this does. */
  readonly #steady: SteadyClock
  readonly #maxBytes: number
  readonly #reserve: DiskReserve | undefined
  readonly #statements = new Map<Query, Database.Statement<[Bound]>>()
  readonly #cache = new ReadCache()
  #sweeper: NodeJS.Timeout | undefined
  /** Changes when another process commits. */
  #version: unknown
  #checking: Promise<void> | undefined
  /** If the clock goes back to before this, something that was set aside has not expired after all. */
  #setAsideUntil: number
  #fullAt = -Infinity
  #closed = false

  constructor(db: Database.Database, { clock, maxBytes }: SqliteOptions, reserve?: DiskReserve, writtenAt = clock()) {
    this.#db = db
    this.#maxBytes = maxBytes
    this.#clock = clock
    this.#reserve = reserve
    this.#steady = new SteadyClock(this.#select<SteadyState>('readClock')[0] ?? { time: writtenAt }, clock)
    this.#setAsideUntil = this.#number('setAsideUntil')
    void this.#sweep()
  }

  async read(space: string, fields: readonly string[]): Promise<(string | undefined)[]> {
    // One check serves all the reads of a turn of the event loop, and comes after each of them was asked for.
    this.#checking ??= nextTurn().then(() => {
      this.#checking = undefined
      return this.#guard(() => this.#checkVersion())
    })
    await this.#checking
    return this.#cache.get(space, fields, this.#clock()) ?? this.#guard(() => this.#readThrough(space, fields))
  }

  readAll(space: string): Promise<Map<string, string>> {
    return this.#guard(() => new Map(this.#select<[string, string]>('readAll', space, this.#clock())))
  }

  spaces(prefix: string): Promise<string[]> {
    return this.#guard(() => this.#select<string>('spaces', `${prefix}*`, this.#clock()))
  }

  async findRuns(query: RunQuery): Promise<RunPosition[]> {
    const json = JSON.stringify({ ...query, after: query.after ?? BEFORE_EVERY_RUN })
    const found = await this.#guard(() => this.#select<[string, number]>(statementFor(query), json, this.#clock()))
    return found.map(([space, startedAt]) => ({ id: space.slice(RUN_SPACE.length), startedAt }))
  }

  commit(space: string, change: Change): Promise<boolean> {
    const apply = (): boolean => {
      const written = this.#transaction(() => this.#apply(space, change))
      if (written) this.#cache.set(space, change.keepUntil, written)
      return written !== undefined
    }
    return change.essential ? this.#guard(() => this.#withRoom(apply), ESSENTIAL_LOCK_WAIT_MS) : this.#guard(apply)
  }

  whyFull(): Promise<string | undefined> {
    return this.#guard(() => {
      const failed = performance.now() - this.#fullAt < FULL_REMEMBERED_MS
      const full = failed || this.#reserve?.diskIsFull || this.#number('usedPages') * PAGE_BYTES >= this.#maxBytes
      return full ? this.#fullBecause() : undefined
    })
  }

  steadyTime(): number {
    return this.#steady.read().time
  }

  async close(): Promise<void> {
    if (this.#closed) return
    const saved = this.#guard(() => this.#saveClock(), 0)
    this.#closed = true
    clearTimeout(this.#sweeper)
    this.#db.close()
    await saved.catch(() => {})
  }

  /** What it wrote, or undefined if an expectation or a maximum stopped it. */
  #apply(space: string, { expect, set, add, keepUntil }: Change): Change['set'] | undefined {
    const { values, keepUntil: live } = this.#read(space, [...expect.keys(), ...add.map(({ field }) => field)])
    if ([...expect.values()].some((expected, i) => expected !== values[i])) return undefined
    const writes = new Map(set)
    for (const [i, { field, by, max = Infinity }] of add.entries()) {
      const sum = Number(values[expect.size + i] ?? 0) + by
      if (sum > max) return undefined
      writes.set(field, String(sum))
    }
    if (live === undefined) this.#startAfresh(space)
    this.#run('keep', space, Math.ceil(keepUntil))
    for (const [field, value] of writes) {
      if (value === undefined) this.#run('remove', space, field)
      else this.#run('set', space, field, value)
    }
    return writes
  }

  /** Removes an expired space of this name. One that expired only by a jump of the clock is kept where it can be restored. */
  #startAfresh(space: string): void {
    if (this.#run('setAside', space, this.steadyTime()) > 0) this.#setAsideUntil = this.#number('setAsideUntil')
    this.#run('drop', space)
    this.#cache.forget(space)
  }

  #restore(): void {
    const now = this.#clock()
    this.#transaction(() => {
      for (const query of ['restoreSpaces', 'restoreFields', 'dropRestored'] as const) this.#run(query, now)
    })
    this.#setAsideUntil = this.#number('setAsideUntil')
    this.#cache.clear()
  }

  /** Runs work that may go past the size limit, and may use the room that is held on the disk. */
  #withRoom<T>(work: () => T): T {
    limitSize(this.#db, this.#maxBytes + RESERVE_BYTES)
    try {
      for (let attempt = 0; ; attempt++) {
        try {
          // After a checkpoint the write-ahead log is written again from its start, which needs no new room.
          if (attempt > 0) this.#db.exec('PRAGMA wal_checkpoint(PASSIVE)')
          return work()
        } catch (error) {
          this.#statements.clear()
          if (!mayNeedRoom(error) || (attempt > 0 && !this.#reserve?.release())) throw error
        }
      }
    } finally {
      limitSize(this.#db, this.#maxBytes)
    }
  }

  #transaction<T>(work: () => T): T {
    this.#db.exec('BEGIN IMMEDIATE')
    try {
      const result = work()
      this.#db.exec('COMMIT')
      return result
    } catch (error) {
      if (this.#db.inTransaction) this.#db.exec('ROLLBACK')
      throw error
    }
  }

  #checkVersion(): void {
    const { data_version: version } = this.#statement('version').get([]) as { data_version: number }
    if (version !== this.#version) this.#cache.clear()
    this.#version = version
  }

  #readThrough(space: string, fields: readonly string[]): (string | undefined)[] {
    const { keepUntil, values } = this.#read(space, fields)
    if (keepUntil === undefined) return values
    const read = fields.map((field, i) => [field, values[i]] as const)
    this.#cache.set(space, keepUntil, read)
    // Without this, fields from before another process's commit could be served together with fields from after it.
    this.#checkVersion()
    return values
  }

  #read(space: string, fields: readonly string[]): { keepUntil?: number; values: (string | undefined)[] } {
    const row = this.#statement('read').get([space, this.#clock(), JSON.stringify(fields)]) as Row | undefined
    const [keepUntil, values]: [number?, (string | null)[]?] = row ? JSON.parse(row.json) : []
    return { keepUntil, values: fields.map((_, i) => values?.[i] ?? undefined) }
  }

  #run(query: Query, ...bound: Bound): number {
    return this.#statement(query).run(bound).changes
  }

  #select<T>(query: Query, ...bound: Bound): T[] {
    return JSON.parse((this.#statement(query).get(bound) as Row).json)
  }

  #number(query: Query): number {
    return this.#select<number>(query)[0] ?? 0
  }

  #statement(query: Query): Database.Statement<[Bound]> {
    const statement = this.#statements.get(query) ?? this.#db.prepare<[Bound]>(SQL[query])
    this.#statements.set(query, statement)
    return statement
  }

  /** Runs `work` at once, and again for as long as another process holds the lock and `patience` lasts. */
  async #guard<T>(work: () => T, patience = LOCK_WAIT_MS): Promise<T> {
    for (let waited = 0, pause = 1; ; waited += pause, pause = Math.min(2 * pause, 50)) {
      try {
        if (this.#closed) throw new Error('it is closed')
        if (this.#setAsideUntil > this.#clock()) this.#withRoom(() => this.#restore())
        return work()
      } catch (error) {
        // A statement that failed is left half run, and would fail again.
        this.#statements.clear()
        if (!isLocked(error) || waited >= patience) throw this.#fault(error)
      }
      await sleep(pause)
    }
  }

  #fault(error: unknown): RemitError {
    if (isLocked(error)) return unavailable('another process holds its lock')
    this.#cache.clear()
    if (!isFull(error)) return unavailable(error)
    this.#fullAt = performance.now()
    return new StoreFullError(this.#fullBecause(), error)
  }

  #fullBecause(): string {
    return this.#reserve?.diskIsFull
      ? 'the disk that holds state_dir has no room left.'
      : 'it has reached store.max_size. Raise that, or shorten run_retention.'
  }

  #saveClock(): void {
    this.#run('saveClock', JSON.stringify(this.#steady.read()))
  }

  /** Erases all that has expired, in batches that are small enough for calls to be served between them. */
  async #sweep(): Promise<void> {
    try {
      const time = this.steadyTime()
      await this.#guard(() => this.#saveClock()).catch(() => {})
      if (this.#setAsideUntil > 0) await this.#guard(() => this.#run('sweepSetAside', time))
      while ((await this.#guard(() => this.#run('sweep', time))) === SWEEP_BATCH) await nextTurn()
      this.#reserve?.refill()
    } catch {
      // An expired space already reads as empty, so the next sweep will do.
    }
    if (!this.#closed) this.#sweeper = setTimeout(() => this.#sweep(), SWEEP_INTERVAL_MS).unref()
  }
}

function statementFor({ name, user, idPrefix }: RunQuery): Query {
  if (idPrefix !== undefined) return 'runsById'
  if (name !== undefined) return user === undefined ? 'runsNamed' : 'runsOfUserNamed'
  return user === undefined ? 'newestRuns' : 'runsOfUser'
}
