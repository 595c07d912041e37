import { LRUCache } from 'lru-cache'
import type { AnsweredCall } from '../../decide/screening.ts'
import { idKey, type RequestId } from '../../upstream/transport.ts'

/** A request whose answer is awaited. */
export interface Awaited {
  id: RequestId
  /** The id as JSON text. */
  idText: string
  method: string
  /** The decision that allowed it. */
  decision: string
  /** Present when its answer may hold data, and so may be screened. */
  call?: AnsweredCall
  /** It was cancelled, or the gateway has answered it with an error, so no answer is due on a resumed stream. */
  abandoned?: boolean
  /** Called before its client is given the upstream's result. */
  onResult?(result: unknown): void
}

export interface OpenRequest {
  agent: string
  /** Its client has cancelled it, so no answer will come. */
  cancelled(): void
}

export interface EventOwner {
  agent: string
  /** Absent for an event of the listening stream. */
  request?: Awaited
  /** The event carried that request's answer. */
  last?: boolean
}

/** In characters of keys, for each table. What falls out can no longer be resumed or answered, and is never misrouted. */
const TABLE_SIZE = 8 * 1024 * 1024
const REMEMBER_MS = 24 * 3600 * 1000

/**
 * Which agent made which request. Agents of one user may share a session, and the upstream cannot tell them apart.
 * `scope` names an upstream and a session.
 */
export class Ownership {
  readonly #inFlight = new Map<string, Set<OpenRequest>>()
  /** Requests that the gateway gave up on. Their late answer must not go to another agent that takes the same id. */
  readonly #unanswered = table<string>()
  readonly #events = table<EventOwner>()
  readonly #asked = table<true>()

  /** Whether another agent's request has this id. */
  takenByAnother(scope: string, id: unknown, agent: string): boolean {
    const key = `${scope} ${idKey(id)}`
    const requests = this.#inFlight.get(key)
    if (!requests) return (this.#unanswered.get(key) ?? agent) !== agent
    for (const request of requests) if (request.agent === agent) return false
    return true
  }

  isInFlight(scope: string, id: unknown): boolean {
    return this.#inFlight.has(`${scope} ${idKey(id)}`)
  }

  /** Returns the function to call when the request is over. */
  begin(scope: string, id: RequestId, request: OpenRequest): (answered: boolean) => void {
    const key = `${scope} ${idKey(id)}`
    const requests = this.#inFlight.get(key) ?? new Set()
    this.#inFlight.set(key, requests.add(request))
    return (answered) => {
      if (!requests.delete(request)) return
      if (requests.size === 0) this.#inFlight.delete(key)
      if (!answered) this.#unanswered.set(key, request.agent)
    }
  }

  cancel(scope: string, id: unknown, agent: string): void {
    const own = [...(this.#inFlight.get(`${scope} ${idKey(id)}`) ?? [])].filter((it) => it.agent === agent)
    // Without a session, two clients of one agent can use the same id, and only the upstream's answer can tell.
    if (own.length === 1) own[0]?.cancelled()
  }

  noteEvent(scope: string, eventId: string, owner: EventOwner): void {
    this.#events.set(`${scope} ${eventId}`, owner)
  }

  eventOwner(scope: string, eventId: string): EventOwner | undefined {
    return this.#events.get(`${scope} ${eventId}`)
  }

  /** The upstream has asked this agent something. */
  noteQuestion(scope: string, id: unknown, agent: string): void {
    this.#asked.set(`${scope} ${agent} ${idKey(id)}`, true)
  }

  wasAsked(scope: string, id: unknown, agent: string): boolean {
    return this.#asked.has(`${scope} ${agent} ${idKey(id)}`)
  }

  /** Whether the agent was asked this. It may answer once. */
  takeQuestion(scope: string, id: unknown, agent: string): boolean {
    return this.#asked.delete(`${scope} ${agent} ${idKey(id)}`)
  }
}

function table<T extends object | string | true>(): LRUCache<string, T> {
  return new LRUCache<string, T>({
    maxSize: TABLE_SIZE,
    sizeCalculation: (value, key) =>
      key.length + 200 + (typeof value === 'object' ? ((value as EventOwner).request?.call?.input?.length ?? 0) : 0),
    ttl: REMEMBER_MS,
  })
}
