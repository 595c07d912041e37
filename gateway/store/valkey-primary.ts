import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Redis } from 'iovalkey'
import { messageOf, RemitError } from '../model/errors.ts'
import { COMMAND_TIMEOUT_MS } from './valkey-client.ts'

/** What a check found. */
export interface Fitness {
  /** How many replicas are keeping up. */
  replicas: number
  /** The server's time less `performance.now()`, in milliseconds. It errs on the late side. */
  clockOffset: number
}

/** Settings can change under a live connection, so a check holds for only this long. */
const RECHECK_MS = 1000
/** WAIT holds up the whole connection, so this stays well below the timeout of a command. */
const REPLICA_TIMEOUT_MS = 500

// Valkey refuses a script that may write on a replica, and on a primary that has fewer than `min-replicas-to-write`.
const PROBE = `#!lua flags=allow-oom
return redis.call('TIME')`

/** One connection to a server that should be a primary: whether it is fit to hold run state, and what its replicas have. */
export class Primary {
  readonly node: Redis
  readonly #stream: Redis['stream']
  readonly #warn: (message: string) => void
  readonly #countsReplicas: boolean
  #fitness: Promise<Fitness> | undefined
  #checkedAt = 0
  #roleCheck: Promise<void> | undefined
  #waiting: Promise<unknown> = Promise.resolve()
  #nextWait: Promise<number> | undefined

  constructor(node: Redis, countsReplicas: boolean, warn: (message: string) => void) {
    this.node = node
    this.#stream = node.stream
    this.#countsReplicas = countsReplicas
    this.#warn = warn
  }

  /** False once the client has connected again, maybe to another server. */
  get isCurrent(): boolean {
    return this.node.stream === this.#stream
  }

  /** Rejects with `invalid-config` if the server is set up wrongly. */
  fitness(): Promise<Fitness> {
    if (this.#fitness && performance.now() - this.#checkedAt < RECHECK_MS) return this.#fitness
    this.#checkedAt = performance.now()
    this.#fitness = this.#check().catch((error: unknown) => {
      this.#fitness = undefined
      throw error
    })
    return this.#fitness
  }

  /**
   * A primary can become a replica without dropping its clients, and a replica answers reads with what it last heard.
   * One HELLO follows all the reads of a turn of the event loop. Unlike ROLE, no ACL can withhold it.
   */
  stillPrimary(): Promise<void> {
    this.#roleCheck ??= nextTurn().then(async () => {
      this.#roleCheck = undefined
      this.#requirePrimary(await this.#hello())
    })
    return this.#roleCheck
  }

  /** How many replicas have all that was written so far. Changes made during one WAIT share the next. */
  confirmedBy(wanted: number): Promise<number> {
    this.#nextWait ??= this.#waiting.then(async () => {
      this.#nextWait = undefined
      if (!this.isCurrent) throw new Error('the connection was lost before a replica confirmed the change')
      const confirmed = await this.node.wait(wanted, REPLICA_TIMEOUT_MS)
      // Later changes do not wait for a replica that has stalled, until a check finds that it keeps up.
      if (confirmed < wanted) this.#fitness = this.#fitness?.then((it) => ({ ...it, replicas: confirmed }))
      this.#fitness?.catch(() => {})
      return confirmed
    })
    this.#waiting = this.#nextWait.catch(() => {})
    return this.#nextWait
  }

  async #check(): Promise<Fitness> {
    const { db } = this.node.options
    const [hello, info] = await Promise.all([this.#hello(), this.#info()])
    if (hello.mode === 'sentinel') throw misconfigured('store.url names a sentinel. Set store.sentinel.name too.')
    // The client reports a SELECT that failed, and then goes on in database 0.
    if (Number(db)) {
      await this.node.select(Number(db)).catch((error: Error) => {
        if (!/^(ERR|NOPERM)/.test(error.message)) throw error
        throw misconfigured(`store.url: Valkey refuses database ${db} (${error.message}). Name one that it has.`)
      })
    }
    this.#requirePrimary(hello)
    const eviction = /^maxmemory_policy:(\S+)/m.exec(info)?.[1] ?? 'noeviction'
    if (eviction !== 'noeviction')
      throw misconfigured(
        `Valkey's maxmemory-policy is ${eviction}, so it could forget a revocation. Set it to noeviction.`,
      )
    if (/^aof_enabled:0/m.test(info))
      this.#warn('Valkey forgets recent caps, budgets and revocations if it restarts: set appendonly yes')
    const sentAt = performance.now()
    const [seconds, micros] = (await this.node.eval(PROBE, 0)) as [string, string]
    const clockOffset = Number(seconds) * 1000 + Number(micros) / 1000 - sentAt
    return { replicas: await this.#replicas(info), clockOffset }
  }

  async #replicas(info: string): Promise<number> {
    if (!this.#countsReplicas) return 0
    if (!info) return this.node.wait(1, COMMAND_TIMEOUT_MS / 50)
    // A replica reports each second, so a healthy one shows a lag of 0 or 1, and at times 2.
    return info.match(/^slave\d+:.*state=online.*lag=[012]\b/gm)?.length ?? 0
  }

  #info(): Promise<string> {
    return this.node.info().catch((error: unknown) => {
      if (!/^NOPERM|unknown command/.test(messageOf(error))) throw error
      this.#warn('Valkey withholds INFO, so nobody checks that maxmemory-policy is noeviction: add +info to the ACL')
      return ''
    })
  }

  async #hello(): Promise<{ mode?: unknown; role?: unknown }> {
    const reply = await this.node.hello()
    return { mode: reply[reply.indexOf('mode') + 1], role: reply[reply.indexOf('role') + 1] }
  }

  #requirePrimary({ role }: { role?: unknown }): void {
    if (role !== 'replica') return
    // By now the name, or Sentinel, may lead to the new primary.
    if (this.isCurrent) this.node.disconnect(true)
    throw new Error('the server is a replica, which may have missed a revocation')
  }
}

export function misconfigured(message: string): RemitError {
  return new RemitError('invalid-config', message)
}
