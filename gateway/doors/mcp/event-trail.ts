import type { StreamEvent } from '../../upstream/upstream.ts'
import type { Call } from './call.ts'
import type { Awaited, Ownership } from './ownership.ts'

/** Remembers whose events one stream carried, so that only that agent can resume it. */
export class EventTrail {
  /** The client has an event id to resume from. */
  marked: boolean
  readonly #call: Call
  readonly #request: Awaited | undefined
  readonly #ownership: Ownership
  readonly #resumed: boolean

  constructor(call: Call, request: Awaited | undefined, ownership: Ownership) {
    this.#call = call
    this.#request = request
    this.#ownership = ownership
    this.#resumed = call.exchange.headers['last-event-id'] !== undefined
    this.marked = this.#resumed
  }

  /** On a resumed stream, a careless server may replay the events of other streams. */
  isForeign({ id }: StreamEvent): boolean {
    if (!this.#resumed || !id) return false
    const { scope, exchange } = this.#call
    return (this.#ownership.eventOwner(scope, id)?.agent ?? exchange.agent) !== exchange.agent
  }

  /** For an event that the client is sent. `last` says that it carries the answer. */
  note({ id }: StreamEvent, last = false): void {
    const { scope, exchange } = this.#call
    if (!id || exchange.modern) return
    this.#ownership.noteEvent(scope, id, { agent: exchange.agent, request: this.#request, last })
    this.marked = true
  }
}
