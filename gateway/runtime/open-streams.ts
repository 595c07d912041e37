import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller } from '../caller/caller.ts'
import type { Reason } from '../model/decision.ts'
import { ENDED_RULES } from '../model/rules.ts'
import { TransientMap } from '../model/transient-map.ts'
import type { Connection } from '../upstream/connection.ts'
import { announceEnd, Changes, type Checking, standingOf } from './stream-checks.ts'

/** A request or listening stream that is being relayed. */
export interface OpenStream {
  caller: Caller
  connection: Connection
  /** It waits for events, and for no answer. */
  listening: boolean
  /** A reason is given if its delegation is over. With none, the gateway is stopping or cannot check the caller. */
  close(reason?: Reason): void
  toolsChanged(): void
}

interface Entry {
  stream: OpenStream
  /** Its caller's run, kept here so that a sweep reads nothing else. */
  run: string
  /** When its caller must be checked next, by the gateway's clock. */
  due: number
}

/** How soon an end that another gateway took, or an expiry, closes a stream here. */
const SWEEP_INTERVAL_MS = 1000
const LAST_WORDS_MS = 100
/** This many streams are checked at each sweep even if nothing has changed, since an older gateway announces no end. */
const ROUTINE_CHECKS = 10
const CHECKS_AT_ONCE = 20

/** Everything that is being relayed, so that none of it outlives its delegation or the gateway. */
export class OpenStreams {
  /** Called when a run's tools have changed, for its streams on other gateways. */
  onToolsChanged: ((run: string) => void) | undefined
  readonly #current: () => Checking
  readonly #streams = new TransientMap<number, Entry>()
  readonly #changes = new Changes()
  readonly #timer = setInterval(() => this.#sweepInTurn(), SWEEP_INTERVAL_MS).unref()
  #lastKey = 0
  #routine = 0
  #requests = 0
  #sweeping = false
  #draining = false
  #onIdle: (() => void) | undefined

  /** A stream outlives the snapshot that allowed it, so it is checked against the current one. */
  constructor(current: () => Checking) {
    this.#current = current
  }

  /** Returns the function that removes it. */
  add(stream: OpenStream): () => void {
    const key = ++this.#lastKey
    this.#streams.set(key, { stream, run: stream.caller.runId, due: 0 })
    if (stream.listening && (this.#draining || stream.connection.retired)) setImmediate(() => stream.close())
    return () => this.#streams.delete(key)
  }

  /** Keeps a drain waiting for a request, from its first byte until its answer has left. Returns what releases it. */
  hold(): () => void {
    this.#requests++
    return () => {
      if (--this.#requests === 0) this.#onIdle?.()
    }
  }

  /** Closes the streams of whatever has just ended in a run, here at once and on other gateways at their next sweep. */
  async sweep(run: string): Promise<void> {
    await announceEnd(this.#current(), run)
    await this.#checkAll(this.#streams.values().filter((it) => it.run === run))
  }

  /** Tells listening clients, in one run or in all, to list their tools again. */
  toolsChanged(run?: string): void {
    if (run !== undefined) this.onToolsChanged?.(run)
    this.tellOfTools(run)
  }

  /** As `toolsChanged`, on this gateway alone. */
  tellOfTools(run?: string): void {
    for (const { stream } of this.#streams.values())
      if (run === undefined || stream.caller.runId === run) stream.toolsChanged()
  }

  stopListening(connection: Connection): void {
    for (const { stream } of this.#streams.values())
      if (stream.listening && stream.connection === connection) stream.close()
  }

  /** Closes listening streams at once, and gives requests until the deadline to be answered. */
  async drain(timeoutMs: number): Promise<void> {
    this.#draining = true
    for (const { stream } of this.#streams.values()) if (stream.listening) stream.close()
    let deadline: NodeJS.Timeout | undefined
    if (this.#requests > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve
        deadline = setTimeout(resolve, timeoutMs)
      })
    }
    clearTimeout(deadline)
    clearInterval(this.#timer)
    for (const { stream } of this.#streams.values()) stream.close()
    // The errors and cancellations that this has just written must leave before the connections are cut.
    if (this.#requests > 0) await sleep(LAST_WORDS_MS)
  }

  #sweepInTurn(): void {
    if (this.#sweeping || this.#streams.size === 0) return
    this.#sweeping = true
    void this.#checkDue().finally(() => {
      this.#sweeping = false
    })
  }

  async #checkDue(): Promise<void> {
    const now = this.#current()
    // With the store down all are checked, and so all that listen are closed.
    const changed = await this.#changes.look(now).catch(() => () => true)
    const [entries, time] = [this.#streams.values(), now.clock()]
    const from = this.#routine < entries.length ? this.#routine : 0
    this.#routine = from + ROUTINE_CHECKS
    await this.#checkAll(
      entries.filter(({ run, due }, i) => due <= time || changed(run) || (i >= from && i < this.#routine)),
    )
  }

  /** Checks callers in batches: one at a time is slow on a remote store, and all at once would keep calls waiting. */
  async #checkAll(entries: Entry[]): Promise<void> {
    const byCaller = new Map<Caller, Entry[]>()
    for (const entry of entries) {
      const group = byCaller.get(entry.stream.caller) ?? []
      byCaller.set(entry.stream.caller, group)
      group.push(entry)
    }
    const groups = [...byCaller]
    while (groups.length > 0) {
      await Promise.all(groups.splice(-CHECKS_AT_ONCE).map(([caller, group]) => this.#check(caller, group)))
      await new Promise(setImmediate)
    }
  }

  async #check(caller: Caller, entries: Entry[]): Promise<void> {
    const streams = entries.map(({ stream }) => stream)
    const listening = streams.filter((stream) => stream.listening)
    try {
      const now = this.#current()
      const { reasons, until } = await standingOf(now, caller)
      for (const entry of entries) entry.due = until
      // A call that was allowed may finish, however old its token gets, unless the delegation itself is over.
      const over = reasons.find(({ rule }) => ENDED_RULES.has(rule))
      if (reasons.length > 0) for (const stream of over ? streams : listening) stream.close(over ?? reasons[0])
      else if (listening[0]) await now.authenticate(caller.token, listening[0].connection.name)
    } catch {
      // The token has expired or the store is down. A client that can still listen reconnects, and is decided afresh.
      for (const entry of entries) entry.due = 0
      for (const stream of listening) stream.close()
    }
  }
}
