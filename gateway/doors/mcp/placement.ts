// Which gateway of a fleet serves an MCP request. Behind a balancer with no affinity, any of them may get it.

import { hash } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { LRUCache } from 'lru-cache'
import type { Fleet } from '../../fleet/fleet.ts'
import type { Peer } from '../../fleet/peer.ts'
import type { Subject } from '../../fleet/protocol.ts'
import { valueAt } from '../../json/value.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { isWaiting } from '../../upstream/credential.ts'
import type { Awaited, Ownership } from './ownership.ts'
import type { McpRequest } from './request.ts'

/** A gateway can be lost between its answer to an inquiry and the request that follows. */
const ATTEMPTS = 3
const MAX_ROUNDS_NOTED = 10_000
const digests = new WeakMap<Snapshot, string>()

export class Placement {
  readonly #runtime: Runtime
  readonly #fleet: Fleet
  readonly #ownership: Ownership
  /** When this gateway relayed each `input_required` whose next round is still to come. */
  readonly #rounds = new LRUCache<string, number>({ maxSize: MAX_ROUNDS_NOTED, sizeCalculation: () => 1 })

  constructor(runtime: Runtime, fleet: Fleet, ownership: Ownership) {
    this.#runtime = runtime
    this.#fleet = fleet
    this.#ownership = ownership
    fleet.claimTo = (subject) => this.#claimTo(subject)
    runtime.current().streams.onToolsChanged = (run) => fleet.announce(['tools-changed', run])
  }

  /** What the request needs that another gateway may hold. For nearly every request there is nothing. */
  subjectOf(request: McpRequest): Subject | undefined {
    const subject = this.#needed(request)
    if (!subject || !this.#fleet.wasHandedOver(request.incoming)) return subject
    // A reload may have made this gateway forget it. The sender goes on sending here, so the others must too.
    if (canMove(request, subject)) this.#fleet.keep(subject)
    return undefined
  }

  /** False if this gateway is to serve the request itself. */
  async handedOver(request: McpRequest, subject: Subject, response: ServerResponse): Promise<boolean> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const peer = await this.#holderOf(request, subject)
      if (!peer) break
      const status = await (await import('./hand-over.ts')).handOver(request, response, peer)
      if (status === 404 || request.exchange.verb === 'DELETE') this.#fleet.forget(subject)
      if (status !== undefined) return true
    }
    return false
  }

  /** Adds to what a request does with its result. A server may keep a round's state in one process, or behind one cookie. */
  notingRounds(request: McpRequest, onResult: Awaited['onResult']): Awaited['onResult'] {
    if (!request.exchange.modern || request.spec?.named === undefined) return onResult
    if (continuesRound(request)) this.#rounds.delete(roundKey(request, paramOf(request, 'requestState')))
    return (result) => {
      if (valueAt(result, 'resultType') === 'input_required')
        this.#rounds.set(roundKey(request, valueAt(result, 'requestState')), request.now.clock())
      onResult?.(result)
    }
  }

  #needed(request: McpRequest): Subject | undefined {
    const { now, upstream, exchange, scope, incoming } = request
    const { session, message, modern, agent, user } = exchange
    if (session !== undefined) {
      if (upstream.connection.transport.holds(session)) return undefined
      return this.#unlessHome(['session', upstream.name, user, session])
    }
    if (modern) {
      if (continuesRound(request)) return ['round', roundKey(request, paramOf(request, 'requestState'))]
      // A stateless process may still keep things in memory, and tells only its own listeners of changes.
      return upstream.settings.command ? this.#unlessHome(['process', upstream.name, user, digestOf(now)]) : undefined
    }
    if (!message) {
      const event = incoming.headers['last-event-id']
      return typeof event === 'string' ? ['event', scope, agent, event] : undefined
    }
    const id = message.method === 'notifications/cancelled' ? paramOf(request, 'requestId') : message.id
    if (typeof id !== 'string' && typeof id !== 'number') return undefined
    if (message.method === undefined) return ['question', scope, agent, id]
    return message.method === 'notifications/cancelled' ? ['request', scope, agent, id] : undefined
  }

  #unlessHome(subject: Subject): Subject | undefined {
    return this.#fleet.isHome(subject) ? undefined : subject
  }

  #holderOf(request: McpRequest, subject: Subject): Promise<Peer | undefined> | undefined {
    const [kind] = subject
    if (kind === 'process' || kind === 'session') return this.#fleet.homeOf(subject, canMove(request, subject))
    const own = this.#claimTo(subject)
    return kind !== 'round' && own === OWN ? undefined : this.#fleet.locate(subject, own)
  }

  #claimTo([kind, first, second, third]: Subject): number {
    const now = this.#runtime.current()
    const [scope, agent] = [String(first), String(second)]
    const ownership = this.#ownership
    switch (kind) {
      case 'session':
        return now.upstreams.get(scope)?.connection.transport.holds(String(third)) ? OWN : 0
      case 'round':
        // A server may give the same state twice, so the latest wins.
        return this.#rounds.get(scope) ?? 0
      case 'question':
        return ownership.wasAsked(scope, third, agent) ? OWN : 0
      case 'event':
        return claimOf(ownership.eventOwner(scope, String(third))?.agent, agent)
      case 'request':
        return ownership.takenByAnother(scope, third, agent) ? ANOTHERS : ownership.isInFlight(scope, third) ? OWN : 0
      case 'tools-changed':
        now.streams.tellOfTools(scope)
        return 0
      default:
        return 0
    }
  }
}

/** Outside a session, agents can use the same id. A gateway that knows it only as another's gets the request, to refuse it. */
const OWN = 2
const ANOTHERS = 1

function claimOf(owner: string | undefined, agent: string): number {
  return owner === undefined ? 0 : owner === agent ? OWN : ANOTHERS
}

/** A session on an HTTP upstream outlives the gateway that opened it. One in a process does not, unless that has yet to start. */
function canMove({ upstream, exchange }: McpRequest, [kind]: Subject): boolean {
  return (
    kind === 'process' || (kind === 'session' && (upstream.settings.url !== undefined || isWaiting(exchange.session)))
  )
}

function paramOf({ exchange }: McpRequest, name: string): unknown {
  return valueAt(exchange.message?.value, 'params', name)
}

function continuesRound(request: McpRequest): boolean {
  if (request.spec?.named === undefined) return false
  return (paramOf(request, 'requestState') ?? paramOf(request, 'inputResponses') ?? null) !== null
}

function roundKey(request: McpRequest, state: unknown): string {
  const { agent, message } = request.exchange
  const name = paramOf(request, request.spec?.named ?? '')
  return hash('sha256', JSON.stringify([agent, request.upstream.name, message?.method, name, state]))
}

/** Gateways share a process only if they would start the same one and decide alike, since a client never chose the other. */
function digestOf(now: Snapshot): string {
  let digest = digests.get(now)
  if (digest === undefined) {
    const { listen, admin, health, tls, fleet, state_dir, store, signing_keys, decision_log, history, ...rest } =
      now.config
    digest = hash('sha256', JSON.stringify(rest))
    digests.set(now, digest)
  }
  return digest
}
