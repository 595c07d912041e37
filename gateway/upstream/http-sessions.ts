import type { Clock } from '../model/runtime.ts'
import { makeRoom, type Occupant, type SessionCap } from './session-cap.ts'
import type { Exchange, Head } from './transport.ts'

/** One request in a counted session. It is told of that request's progress. */
export interface Visit {
  head(head: Head): void
  over(): void
}

interface Entry extends Occupant {
  id?: string
  requests: number
}

/** At the cap, a session with no stream and no request for this long makes way for a new one. */
const EVICTABLE_MS = 300_000

/** Counts the sessions that this gateway has opened on an HTTP upstream. */
export class HttpSessions {
  readonly #cap: SessionCap
  readonly #clock: Clock
  readonly #end: (session: string, user: string) => void
  readonly #entries = new Set<Entry>()
  readonly #byId = new Map<string | undefined, Entry>()

  /** `end` tells the upstream that a session is over. */
  constructor(cap: SessionCap, clock: Clock, end: (session: string, user: string) => void) {
    this.#cap = cap
    this.#clock = clock
    this.#end = end
  }

  has(session: string): boolean {
    return this.#byId.has(session)
  }

  makeRoom(user: string): string | undefined {
    return makeRoom(this.#entries, user, this.#cap)
  }

  /** Undefined for a request in no session that is counted here. */
  visit({ verb, session, message, user }: Exchange): Visit | undefined {
    const entry = message?.method === 'initialize' ? this.#add(user) : this.#byId.get(session)
    if (!entry) return undefined
    entry.requests++
    return {
      head: ({ status, session: given }) => {
        if (entry.id === undefined && given !== undefined && status < 300 && !this.#byId.has(given)) {
          entry.id = given
          this.#byId.set(given, entry)
        }
        // Some servers answer 404 to a GET only because they have no such route.
        if ((verb === 'DELETE' && status < 500) || (verb === 'POST' && status === 404)) this.#remove(entry)
      },
      over: () => {
        entry.requests--
        entry.lastActive = this.#clock()
        if (entry.id === undefined) this.#remove(entry)
      },
    }
  }

  #add(user: string): Entry {
    const clock = this.#clock
    const entry: Entry = {
      user,
      requests: 0,
      lastActive: clock(),
      get spare() {
        return entry.requests === 0 && clock() - entry.lastActive > EVICTABLE_MS
      },
      evict: () => {
        this.#remove(entry)
        if (entry.id !== undefined) this.#end(entry.id, user)
      },
    }
    this.#entries.add(entry)
    return entry
  }

  #remove(entry: Entry): void {
    if (this.#entries.delete(entry)) this.#byId.delete(entry.id)
  }
}
