import { type JsonObject, valueAt } from '../../json/value.ts'
import { LEGACY_REVISION, META_CAPABILITIES, META_VERSION, MODERN_REVISION, messageOfValue } from '../transport.ts'
import { Child, type ChildOptions, type Exit } from './child.ts'

/** `child` is a running process that has had no handshake, and so can still serve a client. */
export type Finding =
  | { kind: 'stateless'; versions: unknown[]; child: Child }
  | { kind: 'sessions'; child?: Child }
  | ({ kind: 'broken' } & Exit)

/** The ids of its requests, above any that a client or the shared process will use while one is open. */
const ID = { discover: 2_000_000_001, ping: 2_000_000_002, initialize: 2_000_000_003 }
const PING_AFTER_MS = 3000
const INITIALIZE_AFTER_MS = 10_000
/** How long an answer to `server/discover` may trail one to a later request. */
const OVERTAKEN_MS = 1000
const STATELESS = { _meta: { [META_VERSION]: MODERN_REVISION, [META_CAPABILITIES]: {} } }
const HANDSHAKE = { protocolVersion: LEGACY_REVISION, capabilities: {}, clientInfo: { name: 'remit', version: '0' } }

/**
 * Finds out whether a server speaks stateless MCP. Some session-based servers exit at an early request, and some
 * ignore it; but so does a server that is broken, or slow to start. In doubt it is pinged and then sent `initialize`,
 * and only an answer shows a session-based server. A server may hold a lock, so two copies never run at once.
 */
export class Probe {
  readonly #options: ChildOptions
  readonly #track: (child: Child) => void
  #found: ((finding: Finding) => void) | undefined
  #child: Child | undefined
  #timers: NodeJS.Timeout[] = []
  #initialized = false

  constructor(options: ChildOptions, track: (child: Child) => void, found: (finding: Finding) => void) {
    this.#options = options
    this.#track = track
    this.#found = found
    this.#start(() => this.#replace(() => this.#startWithHandshake()))
    this.#ask('server/discover', ID.discover, STATELESS)
    this.#after(PING_AFTER_MS, () => this.#ask('ping', ID.ping, STATELESS))
    this.#after(INITIALIZE_AFTER_MS, () => this.#ask('initialize', ID.initialize, HANDSHAKE))
  }

  stop(): void {
    this.#found = undefined
    this.#release()?.stop()
  }

  #start(onExit = (exit: Exit): void => this.#conclude({ kind: 'broken', ...exit })): void {
    this.#initialized = false
    this.#child = new Child(this.#options, {
      message: (_, value) => value.method === undefined && this.#answered(value),
      exit: (why, stderr) => onExit({ why, stderr }),
    })
    this.#track(this.#child)
  }

  #startWithHandshake(): void {
    this.#start()
    this.#ask('initialize', ID.initialize, HANDSHAKE)
  }

  #ask(method: string, id: number, params: JsonObject): void {
    this.#initialized ||= method === 'initialize'
    this.#child?.write(messageOfValue({ id, method, params }).text)
  }

  #answered(answer: JsonObject): void {
    if (answer.id === ID.ping || answer.id === ID.initialize) {
      this.#after(OVERTAKEN_MS, () => this.#hasOnlySessions())
      return
    }
    if (answer.id !== ID.discover) return
    const refusal = valueAt(answer, 'error', 'code') === -32022 ? valueAt(answer, 'error', 'data') : undefined
    const versions = valueAt(answer, 'result', 'supportedVersions') ?? valueAt(refusal, 'supported')
    if (!Array.isArray(versions)) this.#hasOnlySessions()
    else if (!this.#initialized && this.#child) this.#conclude({ kind: 'stateless', versions, child: this.#child })
    // It was only slow, and the `initialize` that it has yet to read would tie it to sessions.
    else {
      this.#replace(() => {
        this.#start()
        this.#ask('server/discover', ID.discover, STATELESS)
      })
    }
  }

  #hasOnlySessions(): void {
    if (this.#initialized) this.#replace(() => this.#conclude({ kind: 'sessions' }))
    else this.#conclude({ kind: 'sessions', child: this.#child })
  }

  /** Stops the process, and goes on once it is gone. */
  #replace(then: () => void): void {
    const child = this.#release()
    child?.stop()
    void child?.gone.then(() => this.#found && then())
  }

  #conclude(finding: Finding): void {
    const found = this.#found
    this.#found = undefined
    this.#release()
    found?.(finding)
  }

  #release(): Child | undefined {
    const child = this.#child
    for (const timer of this.#timers.splice(0)) clearTimeout(timer)
    this.#child = undefined
    return child
  }

  #after(ms: number, work: () => void): void {
    this.#timers.push(setTimeout(work, ms))
  }
}
