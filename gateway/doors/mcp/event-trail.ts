import type { StreamEvent } from '../../upstream/transport.ts'
import type { Awaited, Ownership } from './ownership.ts'
import type { McpRequest } from './request.ts'

/** Remembers whose events one stream carried, so that only that agent can resume it. */
export class EventTrail {
  /** The client has an event id to resume from. */
  marked: boolean
  readonly #request: McpRequest
  readonly #awaited: Awaited | undefined
  readonly #ownership: Ownership
  readonly #resumed: boolean

  constructor(request: McpRequest, awaited: Awaited | undefined, ownership: Ownership) {
    this.#request = request
    this.#awaited = awaited
    this.#ownership = ownership
    this.#resumed = request.exchange.headers['last-event-id'] !== undefined
    this.marked = this.#resumed
  }

  /** On a resumed stream, a careless server may replay the events of other streams. */
  isForeign({ id }: StreamEvent): boolean {
    if (!this.#resumed || !id) return false
    const { scope, exchange } = this.#request
    return (this.#ownership.eventOwner(scope, id)?.agent ?? exchange.agent) !== exchange.agent
  }

  /** For an event that the client is sent. `last` says that it carries the answer. */
  note({ id }: StreamEvent, last = false): void {
    const { scope, exchange } = this.#request
    if (!id || exchange.modern) return
    this.#ownership.noteEvent(scope, id, { agent: exchange.agent, request: this.#awaited, last })
    this.marked = true
  }
}
