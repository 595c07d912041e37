import type { OutcomeRecord } from '../../audit/records.ts'
import type { Decided, Events } from '../../decide/events.ts'
import { messageOf } from '../../model/errors.ts'
import type { Clock, Logger } from '../../model/runtime.ts'
import { InFlight } from '../in-flight.ts'
import type { Entry } from '../shapes.ts'
import { ENTRIES_PER_BLOCK, HistoryDatabase, IN_MEMORY } from './database.ts'
import { adminItem, approvalEndedItem, decisionItem, type Item } from './item.ts'
import { pruneStep, writeBlock, writeEndings } from './writing.ts'

export interface HistoryOptions {
  path: string
  maxBytes: number
  /** Seconds. */
  retention: number
  onDropped(count: number): void
  events: Events
  clock: Clock
  /** A time that a jump of the clock does not move. */
  steadyTime?: Clock
  log: Logger
}

const FLUSH_DELAY_MS = 500
/** How many entries wait while another process holds the file's lock. */
const MAX_WAITING = 2000
const PRUNE_INTERVAL_MS = 60_000
/** History holds arguments and is only a copy of the log, so a stop or a jump of up to a day does not delay its pruning. */
const BELIEVED_JUMP_MS = 86_400_000
const MAX_BYTES_IN_MEMORY = 16 * 1024 * 1024

/**
 * What the console shows of the past. A call only adds to a queue, which is stored later in blocks.
 * Nothing here can refuse a call: a fault loses history, and says so.
 */
export class History {
  readonly #options: HistoryOptions
  readonly #db: HistoryDatabase
  readonly #maxBytes: number
  readonly #inFlight = new InFlight<Entry>()
  readonly #pruner = setInterval(() => this.#prune(), PRUNE_INTERVAL_MS).unref()
  #queue: Item[] = []
  #endedLate: Entry[] = []
  #timer: NodeJS.Timeout | undefined
  #pruning: NodeJS.Immediate | undefined
  #fallback: string | undefined
  #error: string | undefined
  #closed = false

  constructor(options: HistoryOptions) {
    const { path, maxBytes, log } = options
    this.#options = options
    try {
      this.#db = new HistoryDatabase(path)
      this.#maxBytes = maxBytes
    } catch (thrown) {
      const error = `${path}: ${messageOf(thrown)}`
      const advice = 'Make state_dir writable, or move the file away, and restart.'
      log.warn({ error }, "keeping the console's history in memory")
      this.#fallback = `History is kept in memory, and a restart will lose it (${error}). ${advice}`
      this.#db = new HistoryDatabase(IN_MEMORY)
      this.#maxBytes = Math.min(maxBytes, MAX_BYTES_IN_MEMORY)
    }
    options.events
      .on('decided', (decided) => this.#decided(decided))
      .on('settled', ({ record }) => this.#answered(record))
      .on('administered', (administered) => this.#add(adminItem(administered, options.clock())))
      .on('approvalEnded', ({ record, line }) => this.#add(approvalEndedItem(record, line, options.clock())))
    this.#prune()
  }

  /** What is wrong with it, for the operator. */
  get problem(): string | undefined {
    return this.#error ? `History is failing (${this.#error}). The decision log is not affected.` : this.#fallback
  }

  /** Sees all that has been logged. Undefined on a fault, since approving and revoking must work without history. */
  read<T>(query: (db: HistoryDatabase) => T): T | undefined {
    this.#flush()
    return this.#guard(() => query(this.#db))
  }

  close(): void {
    this.#flush()
    this.#closed = true
    clearInterval(this.#pruner)
    clearImmediate(this.#pruning)
    this.#db.close()
  }

  #decided(decided: Decided): void {
    const { decision_id, result, enforced } = decided.record
    const item = decisionItem(decided, this.#options.clock())
    if (item && (result.outcome === 'allow' || !enforced)) this.#inFlight.add(decision_id, item.entry)
    this.#add(item)
  }

  #add(item: Item | undefined): void {
    if (!item) return
    if (this.#queue.push(item) === ENTRIES_PER_BLOCK) setImmediate(() => this.#flush())
    else this.#flushLater()
  }

  #answered({ outcome_of, outcome, duration_ms: ms, screening }: OutcomeRecord): void {
    const entry = this.#inFlight.take(outcome_of)
    if (!entry) return
    entry.ended = {
      outcome: screening && screening.action !== 'passed' ? `${outcome}, ${screening.action}` : outcome,
      ms,
    }
    if (entry.n === 0) return
    this.#endedLate.push(entry)
    this.#flushLater()
  }

  #flushLater(): void {
    this.#timer ??= setTimeout(() => this.#flush(), FLUSH_DELAY_MS).unref()
  }

  #flush(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const [queue, endedLate] = [this.#queue, this.#endedLate]
    this.#queue = []
    this.#endedLate = []
    if (endedLate.length > 0) this.#guard(() => writeEndings(this.#db, endedLate))
    while (queue.length > 0) {
      const items = queue.splice(0, ENTRIES_PER_BLOCK)
      const stored = this.#guard(() => {
        writeBlock(this.#db, items, this.#options.clock())
        return true
      })
      if (stored) this.#error = undefined
      else if (/locked/.test(this.#error ?? '') && queue.length < MAX_WAITING) {
        this.#queue = [...items, ...queue]
        this.#flushLater()
        return
      } else {
        // Their places will be given to others, whom a late outcome must not reach.
        for (const { entry } of items) entry.n = 0
        this.#options.onDropped(items.length)
      }
      this.#prune()
    }
  }

  /** One step now and the rest in later turns, so that calls get in between. */
  #prune(): void {
    const { clock, steadyTime = clock, retention } = this.#options
    clearImmediate(this.#pruning)
    const now = clock() - steadyTime() > BELIEVED_JUMP_MS ? steadyTime() : clock()
    const more = this.#guard(() => pruneStep(this.#db, this.#maxBytes, now - retention * 1000))
    this.#pruning = more ? setImmediate(() => this.#prune()) : undefined
  }

  #guard<T>(work: () => T): T | undefined {
    if (this.#closed) return undefined
    try {
      return work()
    } catch (thrown) {
      const error = `${this.#options.path}: ${messageOf(thrown)}`
      if (error !== this.#error) this.#options.log.error({ error }, "the console's history is failing")
      this.#error = error
      return undefined
    }
  }
}
