import { hash, randomUUID } from 'node:crypto'
import { type Logger as Pino, pino } from 'pino'
import { printExact } from '../json/exact.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import { type Envelope, FIRST_HASH, type LogRecord, type SealReason } from './records.ts'
import { type SealingKey, sealLine } from './seal.ts'
import type { Sink } from './sink.ts'

export interface DecisionLogOptions {
  sink: Pick<Sink, 'write'>
  version: string
  clock: Clock
  log: Logger
}

/** JSON Lines, in one hash chain for each process. */
export class DecisionLog {
  readonly #pino: Pino
  readonly #sink: Pick<Sink, 'write'>
  readonly #clock: Clock
  readonly #log: Logger
  readonly #labels: Envelope['labels']
  #time = { now: Number.NaN, text: '' }
  #printed = ''
  #seq = 1
  #hash = FIRST_HASH
  #unsealed = false
  #error: string | undefined

  constructor({ sink, version, clock, log }: DecisionLogOptions) {
    this.#sink = sink
    this.#clock = clock
    this.#log = log
    this.#labels = { app: 'remit', version, id: randomUUID() }
    const options = {
      base: { labels: this.#labels },
      timestamp: () => `,"timestamp":"${this.#now()}","seq":${this.#seq},"prev_hash":"${this.#hash}"`,
    }
    this.#pino = pino(options, {
      write: (line) => {
        this.#printed = line
      },
    })
  }

  get hasUnsealed(): boolean {
    return this.#unsealed
  }

  /** Returns the line, once the operating system has it. Throws `log-unavailable` if it does not. */
  write(record: LogRecord): string {
    let line: string
    try {
      line = printExact(() => this.#print(record))
      this.#append(line)
    } catch (cause) {
      this.#failed(cause)
      throw new RemitError('log-unavailable', `The decision log cannot be written: ${this.#error}`, { cause })
    }
    if (this.#error) this.#log.info({}, 'the decision log can be written again')
    this.#error = undefined
    this.#unsealed = true
    return line
  }

  /** Signs the chain so far, unless it is empty. A failure shows in health. */
  seal(reason: SealReason, key: SealingKey): void {
    if (this.#seq === 1) return
    try {
      const envelope = { timestamp: this.#now(), seq: this.#seq, prev_hash: this.#hash, labels: this.#labels }
      this.#append(`${sealLine(envelope, reason, key)}\n`)
      this.#unsealed = false
    } catch (cause) {
      this.#failed(cause)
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

  #print(record: LogRecord): string {
    this.#pino.info(record)
    return this.#printed
  }

  /** A line that could not be written takes no place in the chain. */
  #append(line: string): void {
    this.#sink.write(line)
    this.#hash = hash('sha256', line.slice(0, -1))
    this.#seq++
  }

  #failed(cause: unknown): void {
    if (!this.#error) this.#log.error({ error: messageOf(cause) }, 'cannot write the decision log; refusing calls')
    this.#error = messageOf(cause)
  }

  #now(): string {
    const now = this.#clock()
    if (now !== this.#time.now) this.#time = { now, text: new Date(now).toISOString() }
    return this.#time.text
  }
}
