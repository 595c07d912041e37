import { hash, randomUUID } from 'node:crypto'
import { stringifyExact } from '../json/exact.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import { Ration } from './ration.ts'
import { type Envelope, FIRST_HASH, type LogRecord, type SealReason } from './records.ts'
import { type SealingKey, sealLine } from './seal.ts'
import type { LineSink } from './sink.ts'

export interface DecisionLogOptions {
  sink: LineSink
  version: string
  clock: Clock
  log: Logger
}

/** A line that has yet to be written. It is printed when its turn comes, since it carries the hash of the one before. */
interface Entry {
  print(): string
  written(line: string): void
  /** It is set once the sink has been given the line. */
  line?: string
  /** When it is given up, by `performance.now()`. */
  deadline: number
  settle?(error?: RemitError): void
}

/** How long a record may wait for a pipe that is full, before its call is refused. */
const BLOCKED_LIMIT_MS = 1000
const RETRY_MS = { blocked: 2, failed: 1000 }
const MAX_WAITING = 10_000

/** JSON Lines, in one hash chain for each process. A slow reader makes records wait, and never the thread. */
export class DecisionLog {
  /** While records wait, this settles with the latest of them: it rejects with `log-unavailable` if that is given up. */
  pending: Promise<void> | undefined
  readonly ration: Ration
  /** What its keeper has noticed to be wrong with the file. It refuses no call. */
  problem: string | undefined
  /** Its upload to a collector, if there is one. A failure there refuses no call either. */
  upload: { error?: string } | undefined
  readonly #sink: LineSink
  readonly #clock: Clock
  readonly #log: Logger
  readonly #labels: Envelope['labels']
  readonly #labelsText: string
  #waiting: Entry[] = []
  #retry: NodeJS.Timeout | undefined
  /** The latest timestamp, up to its milliseconds. */
  #time = { second: Number.NaN, text: '' }
  #seq = 1
  #hash = FIRST_HASH
  #unsealed = false
  #error: string | undefined

  constructor({ sink, version, clock, log }: DecisionLogOptions) {
    this.ration = new Ration(clock)
    this.#sink = sink
    this.#clock = clock
    this.#log = log
    this.#labels = { app: 'remit', version, id: randomUUID() }
    this.#labelsText = JSON.stringify(this.#labels)
  }

  get hasUnsealed(): boolean {
    return this.#unsealed
  }

  /**
   * Hands a record to the operating system, and then calls `written`. If it has to wait, `pending` is set.
   * Throws `log-unavailable` if it cannot be written.
   */
  write(record: LogRecord, written: (line: string) => void = () => {}): void {
    this.#add(this.#entryOf(record, written, performance.now() + BLOCKED_LIMIT_MS))
  }

  /** For an action that goes ahead even if the log is failing. Its record is kept until it can be written. */
  writeWhenPossible(record: LogRecord, written: (line: string) => void): void {
    if (this.#waiting.length < MAX_WAITING) this.#waiting.push(this.#entryOf(record, written, Infinity))
    this.#flush()
  }

  /** Signs the chain so far, unless it is empty. A failure shows in health. */
  seal(reason: SealReason, key: SealingKey): void {
    if (this.#seq === 1) return
    const print = (): string =>
      `${sealLine({ timestamp: this.#now(), seq: this.#seq, prev_hash: this.#hash, labels: this.#labels }, reason, key)}\n`
    const written = (): void => {
      this.#unsealed = false
    }
    try {
      this.#add({ print, written, deadline: performance.now() + BLOCKED_LIMIT_MS })
    } catch {
      // Adding has noted the failure.
    }
  }

  /** Why it cannot be written. This tries again, since a gateway that is not ready gets no call that would. */
  check(): string | undefined {
    try {
      if (this.#error) this.write({ recovered_from: this.#error })
    } catch {
      // The write has noted its failure.
    }
    return this.#error
  }

  /** Waits for the records that are waiting, each until its deadline. */
  async close(): Promise<void> {
    await this.pending?.catch(() => {})
    if (this.#waiting.length > 0) this.#flush()
    this.#waiting = []
    clearTimeout(this.#retry)
  }

  #entryOf(record: LogRecord, written: (line: string) => void, deadline: number): Entry {
    const print = (): string =>
      `{"level":30,"timestamp":"${this.#now()}","seq":${this.#seq},"prev_hash":"${this.#hash}","labels":${this.#labelsText},${stringifyExact(record).slice(1)}\n`
    return { print, written, deadline }
  }

  #add(entry: Entry): void {
    if (this.#waiting.length > 0) this.#flush()
    try {
      if (this.#waiting.length === 0 && this.#attempt(entry)) return
      // Once it has failed, nothing new waits for it, so that refusals stay prompt.
      if (this.#error && !this.#sink.begun?.()) throw new Error(this.#error)
      if (this.#waiting.length >= MAX_WAITING) throw new Error('too many records are waiting')
    } catch (cause) {
      if (entry.line !== undefined) this.#sink.abandon?.()
      throw this.#failed(cause)
    }
    const pending = new Promise<void>((resolve, reject) => {
      entry.settle = (error) => {
        if (this.pending === pending) this.pending = undefined
        if (error) reject(error)
        else resolve()
      }
    })
    // Nobody awaits the record of an outcome.
    pending.catch(() => {})
    this.pending = pending
    this.#waiting.push(entry)
    this.#retryIn(RETRY_MS.blocked)
  }

  /** False if the sink is full. A line takes its place in the chain only when all of it is written. */
  #attempt(entry: Entry): boolean {
    const resumed = entry.line !== undefined
    entry.line ??= entry.print()
    if ((resumed ? this.#sink.resume?.() : this.#sink.write(entry.line)) === false) return false
    this.#hash = hash('sha256', entry.line.slice(0, -1))
    this.#seq++
    this.#unsealed = true
    if (this.#error) this.#log.info({}, 'the decision log can be written again')
    this.#error = undefined
    entry.written(entry.line)
    entry.settle?.()
    return true
  }

  #flush(): void {
    let broken: unknown
    try {
      while (this.#waiting[0] && this.#attempt(this.#waiting[0])) this.#waiting.shift()
    } catch (cause) {
      broken = cause
      this.#failed(cause)
    }
    const [first] = this.#waiting
    const now = broken ? Number.MAX_VALUE : performance.now()
    if (first && (broken || first.deadline < now)) {
      this.#sink.abandon?.()
      first.line = undefined
    }
    this.#waiting = this.#waiting.filter(({ deadline, settle }) => {
      if (deadline < now) settle?.(this.#failed(broken ?? 'its reader is too slow, and the pipe is full'))
      return deadline >= now
    })
    if (this.#waiting.length > 0) this.#retryIn(broken ? RETRY_MS.failed : RETRY_MS.blocked)
  }

  #retryIn(ms: number): void {
    clearTimeout(this.#retry)
    this.#retry = setTimeout(() => this.#flush(), ms)
  }

  #failed(cause: unknown): RemitError {
    if (!this.#error) this.#log.error({ error: messageOf(cause) }, 'cannot write the decision log; refusing calls')
    this.#error = messageOf(cause)
    return new RemitError('log-unavailable', `The decision log cannot be written: ${this.#error}`, { cause })
  }

  #now(): string {
    const now = Math.trunc(this.#clock())
    const second = Math.floor(now / 1000)
    if (second !== this.#time.second) this.#time = { second, text: new Date(now).toISOString().slice(0, -4) }
    return `${this.#time.text}${String(now - second * 1000).padStart(3, '0')}Z`
  }
}
