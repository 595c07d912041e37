import type { Clock } from '../../model/runtime.ts'
import { type Credential, hiding, withoutSecret } from '../credential.ts'
import { makeRoom, type SessionCap } from '../session-cap.ts'
import type { Exchange, Handle, Message, Receiver, Transport } from '../transport.ts'
import { type Child, type ChildOptions, type Exit, whyUnstartable } from './child.ts'
import { answerSoon } from './reply.ts'
import { Session } from './session.ts'
import { refuseAsLegacy, SharedProcess } from './shared.ts'

export interface StdioOptions extends ChildOptions {
  idleMs: number
  cap: SessionCap
  clock: Clock
  onHealth(error: string | undefined, detail?: { stderr?: string; personal?: boolean }): void
  onToolsChanged(session: string, credential?: Credential): void
}

const REAP_INTERVAL_MS = 1000
/** How long a session outlives its client's listening stream, in case the client is only reconnecting. */
const ABANDONED_MS = 30_000
const BACKOFF_MS = { first: 250, most: 10_000 }
/** A server that was taken for session-based may since have been upgraded. */
const LEGACY_FOR_MS = 300_000
const SPARE_FOR_MS = 5000

/** A stdio server behind Streamable HTTP: a process for each session, and for each credential one that stateless requests share. */
export class StdioTransport implements Transport {
  readonly #options: StdioOptions
  readonly #sessions = new Map<string, Session>()
  readonly #children = new Set<Child>()
  readonly #reaper = setInterval(() => this.#reap(), REAP_INTERVAL_MS).unref()
  readonly #shared = new Map<string, SharedProcess>()
  readonly #startedWith = new WeakMap<Session, Credential>()
  /** The process that refused a stateless request. Its client is about to open a session, and need not wait for another. */
  #spare: { child: Child; since: number } | undefined
  #legacyUntil = 0
  #failures = 0
  #backoff: { until: number; why: string } | undefined
  #closed = false

  constructor(options: StdioOptions) {
    this.#options = options
  }

  checkSession({ modern, session, message }: Exchange): 'ok' | 'missing' | 'unknown' {
    if (modern || message?.method === 'initialize') return 'ok'
    return session === undefined ? 'missing' : this.#sessions.has(session) ? 'ok' : 'unknown'
  }

  holds(session: string): boolean {
    return this.#sessions.has(session)
  }

  /** Why no process could be started, as far as that shows without starting one. */
  whyUnstartable(): string | undefined {
    return whyUnstartable(this.#options)
  }

  makeRoom(user: string): string | undefined {
    const { cap } = this.#options
    // Processes take a moment to stop, and sessions that are opened and ended in a rush must not pile them up.
    if (this.#children.size > 2 * cap.total + 4)
      return 'has too many processes that are still stopping; try again shortly'
    return makeRoom(this.#sessions.values(), user, cap)
  }

  send(exchange: Exchange, receiver: Receiver): Handle {
    const { modern, message, session = '' } = exchange
    if (modern && message) return this.#sendStateless(exchange, message, receiver)
    const target = message?.method === 'initialize' ? this.#open(exchange) : this.#sessions.get(session)
    if (target instanceof Session) {
      const started = this.#startedWith.get(target)
      if (!started) return target.send(exchange, receiver)
      // A process cannot be given another environment, so its session ends with its credential.
      const stands = started.secret === exchange.credential?.secret || this.#options.clock() < (started.keepUntil ?? 0)
      if (stands || exchange.verb === 'DELETE') return target.send(exchange, hiding(started.secret, receiver))
      target.close('was stopped, since its credential has changed')
    }
    return answerSoon(exchange, receiver, (reply) =>
      typeof target === 'string' ? reply.fail(target) : reply.finish(undefined, 404),
    )
  }

  async close(): Promise<void> {
    this.#closed = true
    clearInterval(this.#reaper)
    this.#takeSpare()?.stop()
    for (const process of [...this.#sessions.values(), ...this.#shared.values()])
      process.close('was stopped with the gateway')
    await Promise.all([...this.#children].map(({ gone }) => gone))
  }

  #sendStateless(exchange: Exchange, message: Message, receiver: Receiver): Handle {
    const { clock } = this.#options
    // Over HTTP a stateless client cancels by disconnecting, and has nothing else to notify.
    if (message.id === undefined) return answerSoon(exchange, receiver, (reply) => reply.finish(undefined, 202))
    if (clock() < this.#legacyUntil) return answerSoon(exchange, receiver, refuseAsLegacy)
    const { credential } = exchange
    const key = JSON.stringify([credential?.owner, credential?.secret])
    const known = this.#shared.get(key)
    if (known) return known.send(exchange, message, receiver)
    const refusal = this.#cannotStart() ?? this.#makeSharedRoom()
    if (refusal) return answerSoon(exchange, receiver, (reply) => reply.fail(refusal))
    const shared = new SharedProcess(this.#optionsFor(credential), clock, {
      spawned: (child) => this.#track(child),
      probed: (modern, spare) => {
        if (modern) this.#options.onHealth(undefined)
        else this.#legacyUntil = clock() + LEGACY_FOR_MS
        if (!spare || credential) return spare?.stop()
        this.#takeSpare()?.stop()
        this.#spare = { child: spare, since: clock() }
        spare.events = { message() {}, exit: () => this.#takeSpare() }
      },
      closed: (fault) => {
        this.#shared.delete(key)
        if (fault) this.#failed(fault, credential)
      },
    })
    this.#shared.set(key, shared)
    return shared.send(exchange, message, receiver)
  }

  /** A stateless process holds nothing of its client's, so the one that has been idle longest can make way. */
  #makeSharedRoom(): string | undefined {
    if (this.#shared.size < this.#options.cap.total) return undefined
    const [idle] = [...this.#shared.values()].filter((it) => !it.busy).sort((a, b) => a.lastActive - b.lastActive)
    idle?.close('was idle')
    return idle ? undefined : 'has all of its max_processes at work; try again shortly'
  }

  #optionsFor(credential: Credential | undefined): ChildOptions {
    return credential?.env ? { ...this.#options, env: credential.env } : this.#options
  }

  /** A new session, or why there can be none. */
  #open({ user, credential }: Exchange): Session | string {
    const refusal = this.#cannotStart() ?? this.makeRoom(user)
    if (refusal) return refusal
    const session: Session = new Session(user, this.#takeSpare() ?? this.#optionsFor(credential), this.#options.clock, {
      started: () => {
        this.#failures = 0
        this.#options.onHealth(undefined)
      },
      toolsChanged: () => this.#options.onToolsChanged(session.id, credential),
      closed: (fault) => {
        this.#sessions.delete(session.id)
        if (fault) this.#failed(fault, credential)
      },
    })
    this.#sessions.set(session.id, session)
    if (credential) this.#startedWith.set(session, credential)
    this.#track(session.child)
    return session
  }

  #takeSpare(): Child | undefined {
    const child = this.#spare?.child
    this.#spare = undefined
    return child
  }

  #cannotStart(): string | undefined {
    if (this.#closed) return 'was stopped with the gateway'
    const waiting = this.#backoff && this.#options.clock() < this.#backoff.until
    return waiting ? `${this.#backoff?.why}, and will be started again in a few seconds` : undefined
  }

  #failed({ why, stderr, started }: Exit & { started: boolean }, credential?: Credential): void {
    const personal = credential?.owner !== undefined
    this.#options.onHealth(why, { stderr: withoutSecret(stderr, credential?.secret), personal })
    // A process that one user's credential brings down must not keep the others waiting.
    if (started || personal) return
    const now = this.#options.clock()
    // Failures that are far apart are no crash loop.
    if (now - (this.#backoff?.until ?? 0) > BACKOFF_MS.most) this.#failures = 0
    const delay = this.#failures === 0 ? 0 : Math.min(BACKOFF_MS.first * 2 ** (this.#failures - 1), BACKOFF_MS.most)
    this.#failures++
    this.#backoff = { until: now + delay, why }
  }

  #track(child: Child): void {
    this.#children.add(child)
    void child.gone.then(() => this.#children.delete(child))
  }

  #reap(): void {
    const { idleMs, clock } = this.#options
    if (this.#spare && clock() - this.#spare.since > SPARE_FOR_MS) this.#takeSpare()?.stop()
    for (const process of [...this.#sessions.values(), ...this.#shared.values()]) {
      const limit = process instanceof Session && process.abandoned ? Math.min(idleMs, ABANDONED_MS) : idleMs
      if (!process.busy && clock() - process.lastActive > limit) process.close('was idle')
    }
  }
}
