import { replaceAt, textAt } from '../../json/text.ts'
import { type JsonObject, valueAt } from '../../json/value.ts'
import { TransientMap } from '../../model/transient-map.ts'
import {
  type Exchange,
  type Handle,
  META_SUBSCRIPTION,
  META_VERSION,
  type Message,
  messageOfValue,
  type Receiver,
} from '../transport.ts'
import type { Child, ChildOptions, Exit } from './child.ts'
import { type Finding, Probe } from './probe.ts'
import { errorFor, NOT_READING, pongFor, Reply } from './reply.ts'

export interface SharedEvents {
  /** Whether the server turned out to speak stateless MCP. If not, its process may be left for a session to take. */
  probed(modern: boolean, spare?: Child): void
  spawned(child: Child): void
  closed(fault?: Exit & { started: boolean }): void
}

interface Pending {
  reply: Reply
  message: Message
  /** The client's own id, as JSON text. */
  id: string
  progressToken?: string
}

const STATUS_OF_ERROR = new Map<unknown, number>([
  [-32601, 404],
  [-32020, 400],
  [-32021, 400],
  [-32022, 400],
])
const PROGRESS_TOKEN = ['params', '_meta', 'progressToken']

/** One process for all stateless requests. Each gets an id of the gateway's, so that no two callers can collide. */
export class SharedProcess {
  lastActive: number
  readonly #events: SharedEvents
  readonly #now: () => number
  readonly #pending = new TransientMap<unknown, Pending>()
  readonly #probe: Probe
  #child: Child | undefined
  #lastId = 0
  #versions: unknown[] = []
  #closed = false

  constructor(options: ChildOptions, now: () => number, events: SharedEvents) {
    this.#events = events
    this.#now = now
    this.lastActive = now()
    this.#probe = new Probe(options, events.spawned, (finding) => this.#probed(finding))
  }

  get busy(): boolean {
    return this.#pending.size > 0
  }

  send(exchange: Exchange, message: Message, receiver: Receiver): Handle {
    const id = ++this.#lastId
    const reply = new Reply(exchange, receiver)
    const hasToken = valueAt(message.value, ...PROGRESS_TOKEN) !== undefined
    const progressToken = hasToken ? textAt(message.text, PROGRESS_TOKEN) : undefined
    const pending = { reply, message, id: textAt(message.text, ['id']) ?? 'null', progressToken }
    this.lastActive = this.#now()
    this.#pending.set(id, pending)
    if (this.#child) this.#write(id, pending)
    return {
      abort: () => {
        if (!reply.close() || !this.#pending.delete(id)) return
        this.#child?.write(messageOfValue({ method: 'notifications/cancelled', params: { requestId: id } }).text)
      },
    }
  }

  close(why: string, stderr?: string): void {
    if (this.#closed) return
    this.#closed = true
    this.#probe.stop()
    this.#child?.stop()
    this.#events.closed(stderr === undefined ? undefined : { why, stderr, started: false })
    for (const { reply } of this.#pending.values()) reply.fail(why)
    this.#pending.clear()
  }

  #write(id: unknown, { reply, message, progressToken }: Pending): void {
    const requested = valueAt(message.value, 'params', '_meta', META_VERSION)
    // A server checks the revision of a connection's first request only, and this one carries everybody's.
    if (!this.#versions.includes(requested)) {
      const error = errorFor(message.text, -32022, 'Unsupported protocol version', {
        supported: this.#versions,
        requested,
      })
      this.#pending.delete(id)
      queueMicrotask(() => reply.finish(error, 400))
      return
    }
    const text = replaceAt(message.text, ['id'], String(id))
    if (this.#child?.write(progressToken === undefined ? text : replaceAt(text, PROGRESS_TOKEN, String(id)))) return
    this.#pending.delete(id)
    queueMicrotask(() => reply.fail(NOT_READING))
  }

  #probed(finding: Finding): void {
    if (finding.kind === 'broken') this.close(finding.why, finding.stderr)
    else if (finding.kind === 'sessions') {
      this.#events.probed(false, finding.child)
      for (const { reply } of this.#pending.values()) refuseAsLegacy(reply)
      this.close('speaks only session-based MCP')
    } else {
      this.#versions = finding.versions
      this.#child = finding.child
      this.#child.events = {
        message: (text, value) => this.#route(text, value),
        exit: (why, stderr) => this.close(why, stderr),
      }
      this.#events.probed(true)
      for (const [id, pending] of this.#pending.entries()) this.#write(id, pending)
    }
  }

  #route(text: string, value: JsonObject): void {
    if (typeof value.method === 'string') this.#notify(text, value)
    else this.#respond(text, value)
  }

  #respond(text: string, value: JsonObject): void {
    const pending = this.#pending.get(value.id)
    if (!pending) return
    this.#pending.delete(value.id)
    this.lastActive = this.#now()
    const subscription = ['result', '_meta', META_SUBSCRIPTION]
    const restored = valueAt(value, ...subscription) === undefined ? text : replaceAt(text, subscription, pending.id)
    pending.reply.finish(replaceAt(restored, ['id'], pending.id), STATUS_OF_ERROR.get(valueAt(value, 'error', 'code')))
  }

  /** What names no request, such as a log line, could be any caller's, and so goes to none. */
  #notify(text: string, value: JsonObject): void {
    if (value.id !== undefined) {
      this.#child?.write(
        value.method === 'ping' ? pongFor(text) : errorFor(text, -32601, 'Stateless MCP has no server requests.'),
      )
      return
    }
    const path =
      value.method === 'notifications/progress'
        ? ['params', 'progressToken']
        : value.method === 'notifications/cancelled'
          ? ['params', 'requestId']
          : ['params', '_meta', META_SUBSCRIPTION]
    const pending = this.#pending.get(valueAt(value, ...path))
    const own = value.method === 'notifications/progress' ? pending?.progressToken : pending?.id
    if (own !== undefined) pending?.reply.say(replaceAt(text, path, own))
  }
}

/** A 400 with no stateless error code is what makes a client fall back to `initialize`. */
export function refuseAsLegacy(reply: Reply): void {
  const message = 'This server speaks only session-based MCP. Start with initialize.'
  reply.finish(errorFor(reply.exchange.message?.text, -32600, message), 400)
}
