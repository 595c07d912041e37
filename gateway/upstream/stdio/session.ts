import { randomUUID } from 'node:crypto'
import { type JsonObject, tryParse, valueAt } from '../../json/value.ts'
import { TransientMap } from '../../model/transient-map.ts'
import type { Occupant } from '../session-cap.ts'
import { type Exchange, type Handle, idKey, isRetyped, type Receiver } from '../transport.ts'
import { Backlog } from './backlog.ts'
import { Child, type ChildEvents, type ChildOptions, type Exit } from './child.ts'
import { answerSoon, errorFor, NOT_READING, pongFor, Reply } from './reply.ts'
import { streamFor } from './routing.ts'

export interface SessionEvents {
  /** It answered its first request. */
  started(): void
  toolsChanged(): void
  /** `fault` is set when the process ended by itself. */
  closed(fault?: Exit & { started: boolean }): void
}

const REVISIONS = ['2024-10-07', '2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']
/** At the cap, a session with no stream and no request for this long makes way for a new one. */
const EVICTABLE_MS = 60_000
const NO_STREAM = 'The client has no stream open for this.'
const AMBIGUOUS = 'The gateway cannot tell which agent this is for. Give each agent a session of its own.'

/** One client's session with a process of its own, as the session-based revisions of MCP intend. */
export class Session implements Occupant {
  readonly id: string = randomUUID()
  readonly user: string
  readonly child: Child
  lastActive: number
  /** Its client closed the listening stream. SDK clients do that, and no more, when they are done. */
  abandoned = false
  readonly #events: SessionEvents
  readonly #now: () => number
  readonly #pending = new TransientMap<string, Reply>()
  readonly #backlog = new Backlog((text) => this.#decline(text, NO_STREAM))
  #listener: Reply | undefined
  /** The revision that the server named in the handshake, which may be one that MCP does not have. */
  #revision: unknown
  /** Tells requests apart as the server does. */
  #keyOf: (id: unknown) => string = idKey
  #started = false
  #closed = false

  /** `process` is one that has had no handshake, or says how to start one. */
  constructor(user: string, process: Child | ChildOptions, now: () => number, events: SessionEvents) {
    this.user = user
    this.#events = events
    this.#now = now
    this.lastActive = now()
    const own: ChildEvents = {
      message: (text, value) => this.#route(text, value),
      exit: (why, stderr) => this.close(why, stderr),
    }
    this.child = process instanceof Child ? process : new Child(process, own)
    this.child.events = own
  }

  get busy(): boolean {
    return this.#pending.size > 0
  }

  get spare(): boolean {
    return !this.busy && (this.abandoned || (!this.#listener && this.#now() - this.lastActive > EVICTABLE_MS))
  }

  evict(): void {
    this.close('was idle, and made way for another session')
  }

  send(exchange: Exchange, receiver: Receiver): Handle {
    this.lastActive = this.#now()
    this.abandoned = false
    const { verb, message } = exchange
    const revision = exchange.headers['mcp-protocol-version']
    if (this.#started && revision !== undefined && revision !== this.#revision && !REVISIONS.includes(revision)) {
      const error = errorFor(message?.text, -32600, `MCP-Protocol-Version must be one of ${REVISIONS.join(', ')}.`)
      return answerSoon(exchange, receiver, (reply) => reply.finish(error, 400))
    }
    if (verb === 'DELETE') {
      this.close('was stopped, because its session was ended')
      return answerSoon(exchange, receiver, (reply) => reply.finish())
    }
    if (!message) return this.#listen(exchange, receiver)
    const key = message.method !== undefined && message.id !== undefined ? this.#keyOf(message.id) : undefined
    if (key !== undefined && this.#pending.get(key)) {
      const error = errorFor(message.text, -32600, 'A request with this id is still in flight in this session.')
      return answerSoon(exchange, receiver, (reply) => reply.finish(error, 400))
    }
    if (!this.child.write(message.text)) return answerSoon(exchange, receiver, (reply) => reply.fail(NOT_READING))
    if (key === undefined) return answerSoon(exchange, receiver, (reply) => reply.finish(undefined, 202))
    const reply = new Reply(exchange, receiver, this.id)
    this.#pending.set(key, reply)
    return {
      abort: () => {
        if (!reply.close()) return
        this.#pending.delete(key)
        if (!this.#started) this.close('did not start in time')
      },
    }
  }

  /** `stderr` is given when the process ended by itself. */
  close(why: string, stderr?: string): void {
    if (this.#closed) return
    this.#closed = true
    this.child.stop()
    this.#backlog.take()
    this.#events.closed(stderr === undefined ? undefined : { why, stderr, started: this.#started })
    for (const reply of this.#pending.values()) reply.fail(why)
    this.#pending.clear()
    this.#listener?.finish()
  }

  #listen(exchange: Exchange, receiver: Receiver): Handle {
    // An agent may replace its own stream, whose connection may be dead without our knowing.
    if (this.#listener && this.#listener.exchange.agent !== exchange.agent) {
      const error = errorFor(undefined, -32600, 'This session already has a listening stream.')
      return answerSoon(exchange, receiver, (reply) => reply.finish(error, 409))
    }
    this.#listener?.finish()
    const reply = new Reply(exchange, receiver)
    this.#listener = reply
    queueMicrotask(() => {
      reply.openStream()
      for (const text of this.#backlog.take()) reply.say(text)
    })
    return {
      abort: (byClient) => {
        if (!reply.close()) return
        this.#listener = undefined
        this.abandoned = byClient === true
        if (byClient) this.lastActive = this.#now()
      },
    }
  }

  #route(text: string, value: JsonObject): void {
    if (typeof value.method !== 'string') {
      this.#respond(text, value)
      return
    }
    if (value.method === 'notifications/tools/list_changed') this.#events.toolsChanged()
    const stream = streamFor(value, this.#pending.values(), this.#listener)
    // A server may wait for its ping before it lists its tools for the gateway, while the client has no stream open.
    if (stream === 'later' && value.method === 'ping' && this.busy) this.child.write(pongFor(text))
    else if (stream === 'later') this.#backlog.add(text)
    else if (stream?.canStream) stream.say(text)
    else this.#decline(text, this.#pending.size > 1 ? AMBIGUOUS : NO_STREAM)
  }

  /** A request that cannot be delivered is answered, so that the server does not wait for it. */
  #decline(text: string, why: string): void {
    if (valueAt(tryParse(text), 'id') !== undefined) this.child.write(errorFor(text, -32603, why))
  }

  #respond(text: string, value: JsonObject): void {
    const [opening] = this.#started ? [] : this.#pending.values()
    const asked = opening?.exchange.message?.id
    const retyped = opening !== undefined && isRetyped(value.id, asked)
    const key = this.#keyOf(retyped ? asked : value.id)
    const reply = this.#pending.get(key)
    if (!reply) return
    this.#pending.delete(key)
    // To this server 1 and "1" are one id, so the two must never be in flight together.
    if (retyped) this.#keyOf = String
    if (!this.#started) this.#revision = valueAt(value, 'result', 'protocolVersion')
    this.lastActive = this.#now()
    const refused = !this.#started && value.error !== undefined
    if (!this.#started) this.#events.started()
    this.#started = true
    reply.finish(text)
    if (refused) this.close('refused to initialize')
  }
}
