import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import { type KeySource, type PublicKey, parseKeySet } from './key-set.ts'

export interface KeyLocation {
  /** Safe to log. */
  name: string
  /** The JWKS, or undefined if it has been removed. */
  read(): Promise<string | undefined>
  close?(): Promise<void>
}

export interface PollOptions {
  intervalMs: number
  /** The least time between two looks, however many tokens name unknown keys. */
  cooldownMs: number
  /** How long the last good keys serve while new ones cannot be read. */
  maxStaleMs: number
  clock: Clock
  log: Logger
}

const NONE: readonly PublicKey[] = []

/** Keys that are read again at intervals, and whenever a token names one that is not known. */
export class PolledKeys implements KeySource {
  readonly #location: KeyLocation
  readonly #options: PollOptions
  readonly #timer: NodeJS.Timeout
  #keys = NONE
  #text: string | undefined
  #goodAt = -Infinity
  #lookedAt = -Infinity
  #error: string | undefined
  #looking: Promise<void> | undefined

  constructor(location: KeyLocation, options: PollOptions) {
    this.#location = location
    this.#options = options
    this.#timer = setInterval(() => this.#tick(), Math.min(options.intervalMs, 2000)).unref()
  }

  keys(): readonly PublicKey[] {
    const stale = this.#error !== undefined && this.#options.clock() - this.#goodAt > this.#options.maxStaleMs
    return stale ? NONE : this.#keys
  }

  error(): string | undefined {
    return this.#error
  }

  refresh(): Promise<void> {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = undefined
    })
    return this.#looking
  }

  async close(): Promise<void> {
    clearInterval(this.#timer)
    await this.#location.close?.()
  }

  #tick(): void {
    // A little early, so that timer jitter never skips a turn.
    const due = performance.now() - this.#lookedAt >= this.#options.intervalMs * 0.9
    if (due || this.#error !== undefined) void this.refresh()
  }

  async #look(): Promise<void> {
    // Waiting out the cooldown, and not refusing during it, lets a new key work on its very first token.
    const wait = this.#lookedAt + this.#options.cooldownMs - performance.now()
    if (wait > 0) await sleep(wait)
    this.#lookedAt = performance.now()
    try {
      const text = await this.#location.read()
      if (text !== this.#text) this.#keys = text === undefined ? NONE : parseKeySet(text)
      this.#text = text
      if (text === undefined) throw new Error('there is no such file')
      this.#goodAt = this.#options.clock()
      this.#error = undefined
    } catch (thrown) {
      const error = `${this.#location.name}: ${messageOf(thrown)}`
      if (error !== this.#error) this.#options.log.warn({ error }, 'cannot read the keys of an issuer')
      this.#error = error
    }
  }
}
