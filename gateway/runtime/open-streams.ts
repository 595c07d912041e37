import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller } from '../caller/caller.ts'
import { type Deciding, recheck } from '../decide/admit.ts'
import type { Reason } from '../model/decision.ts'
import { TransientMap } from '../model/transient-map.ts'
import type { Connection } from '../upstream/connection.ts'

/** A request or listening stream that is being relayed. */
export interface OpenStream {
  caller: Caller
  connection: Connection
  /** It waits for events, and for no answer. */
  listening: boolean
  /** With a reason if its delegation is over; without, because the gateway is stopping or cannot vouch for it. */
  close(reason?: Reason): void
  toolsChanged(): void
}

type Checking = Deciding & { authenticate(token: string): Promise<Caller> }

/** How soon an end that another gateway took, or an expiry, closes a stream here. */
const SWEEP_INTERVAL_MS = 1000
const LAST_WORDS_MS = 100
/** A call that was allowed may finish, however old its token gets, unless the delegation itself is over. */
const ENDS_A_CALL = new Set(['revoked', 'delegation-expired'])

/** Everything that is being relayed, so that none of it outlives its delegation or the gateway. */
export class OpenStreams {
  readonly #current: () => Checking
  readonly #streams = new TransientMap<number, OpenStream>()
  readonly #timer = setInterval(() => this.#sweepInTurn(), SWEEP_INTERVAL_MS).unref()
  #lastKey = 0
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
    this.#streams.set(key, stream)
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

  /** Closes the streams whose delegation is over, in one run or in all. */
  async sweep(run?: string): Promise<void> {
    for (const [i, [caller, streams]] of [...this.#byCaller(run)].entries()) {
      const check = this.#check(caller, streams)
      // In batches, so that a store across the network is not asked one at a time, nor calls kept waiting.
      if (run !== undefined || i % 50 === 49) await check.then(() => new Promise(setImmediate))
    }
  }

  /** Tells listening clients, in one run or in all, to list their tools again. */
  toolsChanged(run?: string): void {
    for (const streams of this.#byCaller(run).values()) for (const stream of streams) stream.toolsChanged()
  }

  stopListening(connection: Connection): void {
    for (const stream of this.#streams.values())
      if (stream.listening && stream.connection === connection) stream.close()
  }

  /** Closes listening streams at once, and gives requests until the deadline to be answered. */
  async drain(timeoutMs: number): Promise<void> {
    this.#draining = true
    for (const stream of this.#streams.values()) if (stream.listening) stream.close()
    let deadline: NodeJS.Timeout | undefined
    if (this.#requests > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve
        deadline = setTimeout(resolve, timeoutMs)
      })
    }
    clearTimeout(deadline)
    clearInterval(this.#timer)
    for (const stream of this.#streams.values()) stream.close()
    // The errors and cancellations that this has just written must leave before the connections are cut.
    if (this.#requests > 0) await sleep(LAST_WORDS_MS)
  }

  #sweepInTurn(): void {
    if (this.#sweeping) return
    this.#sweeping = true
    void this.sweep().finally(() => {
      this.#sweeping = false
    })
  }

  async #check(caller: Caller, streams: OpenStream[]): Promise<void> {
    const listening = streams.filter((stream) => stream.listening)
    try {
      const now = this.#current()
      const reasons = await recheck(now, caller)
      const over = reasons.find(({ rule }) => ENDS_A_CALL.has(rule))
      if (reasons.length > 0) for (const stream of over ? streams : listening) stream.close(over ?? reasons[0])
      else if (listening[0]) await now.authenticate(caller.token)
    } catch {
      // The token has expired or the store is down. A client that can still listen reconnects, and is decided afresh.
      for (const stream of listening) stream.close()
    }
  }

  #byCaller(run?: string): Map<Caller, OpenStream[]> {
    const groups = new Map<Caller, OpenStream[]>()
    for (const stream of this.#streams.values()) {
      const group = groups.get(stream.caller) ?? []
      group.push(stream)
      groups.set(stream.caller, group)
    }
    return run === undefined ? groups : new Map([...groups].filter(([caller]) => caller.runId === run))
  }
}
