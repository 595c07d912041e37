import type { ServerResponse } from 'node:http'
import type { Caller } from '../../caller/caller.ts'
import type { Call } from '../../decide/call.ts'
import { faultReason } from '../../decide/faults.ts'
import { needsScreening, screenAside, screenResponse } from '../../decide/screening.ts'
import { elements, replaceAt } from '../../json/text.ts'
import { isObject, type JsonObject, tryParse } from '../../json/value.ts'
import type { Reason } from '../../model/decision.ts'
import { messageOf } from '../../model/errors.ts'
import { InOrder } from '../../model/in-order.ts'
import { isLarge } from '../../model/offload.ts'
import type { OpenStream } from '../../runtime/open-streams.ts'
import { UpstreamError } from '../../upstream/client.ts'
import type { Connection } from '../../upstream/connection.ts'
import { readLargeAnswer } from '../../upstream/large-answer.ts'
import {
  describeLimit,
  type Handle,
  type Head,
  isRetyped,
  type Receiver,
  type StreamEvent,
} from '../../upstream/transport.ts'
import { Answer } from './answer.ts'
import { EventTrail } from './event-trail.ts'
import type { Awaited, OpenRequest, Ownership } from './ownership.ts'
import { rejectionOf } from './rejection.ts'
import { withheldText } from './render.ts'
import { type McpRequest, timeoutMs } from './request.ts'
import { isError, outcomeOf, shapeResponse } from './results.ts'
import { cancelUpstream, passesToClient } from './server-messages.ts'
import type { SessionIds } from './session-ids.ts'
import { listenEnd, toolsChangedEvent } from './subscriptions.ts'

export interface RelayParts {
  ownership: Ownership
  sessionIds: SessionIds
}

/** How long an upstream may take to end a stream that has been answered, and so keep its connection. */
const LINGER_MS = 1000

/** Carries one allowed request to the upstream, and what the upstream says of it back. */
export class Relay implements Receiver, OpenStream, OpenRequest {
  readonly caller: Caller
  readonly connection: Connection
  readonly agent: string
  readonly listening: boolean
  readonly over: Promise<void>
  readonly #request: McpRequest
  readonly #call: Call
  readonly #parts: RelayParts
  /** The request whose answer this relay waits for: its own, or on a resumed stream an earlier one. */
  readonly #awaited: Awaited | undefined
  readonly #handle: Handle
  readonly #answer: Answer
  readonly #trail: EventTrail
  /** Reading a large message, filtering a list and screening take time, and what the upstream says next must wait for it. */
  readonly #steps = new InOrder()
  #timer: NodeJS.Timeout | undefined
  #status = 0
  #why: string | undefined
  /** Why the last message was dropped. It quotes nothing, since that message has not been filtered or screened. */
  #dropped: string | undefined
  /** An error that names no request. It is the answer, unless a better one follows. */
  #unaddressed: { text: string; value: JsonObject } | undefined

  constructor(
    request: McpRequest,
    call: Call,
    awaited: Awaited | undefined,
    response: ServerResponse,
    parts: RelayParts,
  ) {
    const { exchange, upstream, spec } = request
    this.caller = request.caller
    this.connection = upstream.connection
    this.agent = exchange.agent
    this.listening = spec?.reach === 'listen' || (exchange.verb === 'GET' && !awaited)
    this.#request = request
    this.#call = call
    this.#parts = parts
    this.#awaited = awaited
    this.#trail = new EventTrail(request, awaited, parts.ownership)
    this.#handle = upstream.send(exchange, this)
    const remove = request.now.streams.add(this)
    const release = awaited && !exchange.modern ? parts.ownership.begin(request.scope, awaited.id, this) : undefined
    this.#answer = new Answer(
      request,
      call,
      awaited,
      { response, flow: this.#handle.flow },
      {
        disconnected: () => this.#disconnected(),
        given: (outcome) => {
          this.#stopTimer()
          remove()
          release?.(exchange.session === undefined || (outcome !== 'interrupted' && !awaited?.abandoned))
        },
      },
    )
    this.over = this.#answer.over
    const limit = timeoutMs(request)
    this.#timer = setTimeout(() => this.#giveUp(`said nothing for ${describeLimit(upstream.settings, limit)}`), limit)
  }

  head({ status, stream, session, headers, why }: Head): void {
    const { upstream, exchange } = this.#request
    const { client, given } = this.#answer
    if (given) return
    const sealed = session && !exchange.modern && this.#parts.sessionIds.seal(upstream.name, exchange.user, session)
    this.#status = status
    this.#why = why
    client.headers = { ...headers, ...(sealed && { 'mcp-session-id': sealed }) }
    if (!stream) return
    if (this.listening) this.#stopTimer()
    client.startStream(this.listening)
  }

  event(event: StreamEvent): void {
    const { data = '' } = event
    if (isLarge(data) || this.#steps.busy) this.#answer.client.count(this.agent, data.length)
    this.#steps.run(() => {
      try {
        return this.#receive(event)?.catch((error: unknown) => this.#fault(error))
      } catch (error) {
        return this.#fault(error)
      }
    })
    // A stream that outran this would pile up here, and then overflow a slow reader all at once.
    if (!this.#steps.busy || !this.#answer.client.streaming) return
    this.#handle.flow?.pause()
    this.#steps.run(() => void this.#handle.flow?.resume())
  }

  end(): void {
    this.#steps.run(() => {
      const awaited = this.#awaited
      // On a GET, such an error could be meant for any request of the session.
      if (this.#answer.given || !this.#unaddressed || !awaited || this.#request.exchange.verb !== 'POST')
        return this.#ended()
      const { text, value } = this.#unaddressed
      return this.#respond(awaited, { data: replaceAt(text, ['id'], awaited.idText) }, value)
    })
  }

  #receive(event: StreamEvent): Promise<void> | undefined {
    const { data } = event
    if (this.#answer.given) return undefined
    if (this.#status >= 400) return this.#rejected(data ?? '')
    if (this.#trail.isForeign(event)) return undefined
    if (!data) this.#pass(event)
    else if (isLarge(data)) return readLargeAnswer(data).then((value) => this.#messages(event, data, value))
    else return this.#messages(event, data, tryParse(data))
    return undefined
  }

  #fault(error: unknown): void {
    this.#handle.abort()
    if (error instanceof UpstreamError) this.#answer.fail(error.message)
    else {
      this.#request.now.log.error({ error: messageOf(error) }, 'could not filter an answer')
      this.#answer.refuse(faultReason(error))
    }
  }

  #ended(): void {
    const answer = this.#answer
    this.#stopTimer()
    if (answer.given) return
    if (this.#status >= 400) void this.#rejected('')
    // Whatever a server says to a notification is dropped, and MCP's status for an answer with no body is 202.
    else if (!this.#awaited) answer.give(this.#request.exchange.verb === 'POST' ? 202 : this.#status)
    // A server may close a stream that the client can resume, and answer there.
    else if (answer.client.streaming && (this.#resumable || this.listening)) answer.give(200, undefined, 'interrupted')
    else {
      const seen = this.#dropped ?? (this.#status === 202 && 'HTTP 202; an answer on another stream is not relayed')
      answer.fail(`ended its reply without an answer that could be read${seen ? ` (${seen})` : ''}`)
    }
  }

  fail(why: string, untouched?: boolean): void {
    const { refusal } = this.#request
    this.#steps.run(() => (refusal ? this.#answer.refuse(refusal.reason) : this.#answer.fail(why, untouched)))
  }

  close(reason?: Reason): void {
    const answer = this.#answer
    if (answer.given) return
    this.#stopUpstream()
    if (reason) answer.refuse(reason)
    else if (this.listening && answer.client.streaming) answer.give(200, listenEnd(this.#request), 'interrupted')
    else answer.fail('had not answered when the gateway had to stop waiting')
  }

  cancelled(): void {
    this.#handle.abort()
    this.#answer.client.startStream()
    this.#answer.give(200, undefined, 'cancelled')
  }

  toolsChanged(): void {
    const event = this.listening && toolsChangedEvent(this.#request)
    if (event) this.#pass(event)
  }

  get #resumable(): boolean {
    return (
      this.#trail.marked &&
      (this.#request.exchange.session !== undefined || 'mcp-session-id' in this.#answer.client.headers)
    )
  }

  /** What cannot be read is dropped, never passed on raw: it could be a list. */
  #messages(event: StreamEvent, data: string, value: unknown): Promise<void> | undefined {
    return Array.isArray(value) ? this.#batch(event, data, value) : this.#message(event, data, value)
  }

  async #batch(event: StreamEvent, data: string, values: unknown[]): Promise<void> {
    for (const [i, text] of elements(data).entries()) await this.#message(event, text, values[i])
  }

  #message(event: StreamEvent, text: string, value: unknown): Promise<void> | undefined {
    const awaited = this.#awaited
    const { given, client } = this.#answer
    if (value === undefined)
      this.#dropped = /^(data|event|id):/.test(text) ? 'events, under another Content-Type' : 'it is not valid JSON'
    if (given || !isObject(value)) return undefined
    this.#timer?.refresh()
    if (!('result' in value) && !('error' in value)) {
      if (client.streaming && passesToClient(this.#request, this.#call, this.#parts.ownership, value))
        this.#pass({ ...event, data: screenAside(this.#request.now, text) })
    } else if (awaited && (value.id === awaited.id || this.#isRetyped(value.id, awaited))) {
      const shaped = shapeResponse(this.#request, this.#call, awaited.method, text, value)
      const respond = (data: string): Promise<void> | undefined =>
        this.#respond(awaited, data === event.data ? event : { ...event, data }, value)
      return typeof shaped === 'string' ? respond(shaped) : shaped.then(respond)
    } else if ((value.id ?? null) === null && isError(value)) this.#unaddressed = { text, value }
    else this.#dropped = 'it has another id'
    return undefined
  }

  /** Whether this is the awaited id in the other type, and can be the answer to no other request. */
  #isRetyped(id: unknown, awaited: Awaited): boolean {
    const { ownership } = this.#parts
    const { scope } = this.#request
    return (
      isRetyped(id, awaited.id) && !ownership.isInFlight(scope, id) && !ownership.takenByAnother(scope, id, this.agent)
    )
  }

  /** Gives the client the upstream's response, once it has been screened and its labels are in the store. */
  #respond(awaited: Awaited, event: StreamEvent, value: JsonObject): Promise<void> | undefined {
    const { now, exchange } = this.#request
    const { call } = awaited
    if (!call || !needsScreening(now, call, value)) {
      this.#release(awaited, event, value, this.#status)
      return undefined
    }
    return screenResponse(now, call, event.data ?? '', value).then(({ text, screening }) => {
      this.#answer.screening = screening
      if (screening?.action !== 'withheld') return this.#release(awaited, { ...event, data: text }, value, this.#status)
      const asked = { ...awaited, modern: exchange.modern }
      const data = withheldText(asked, awaited.decision, screening.reasons ?? [], outcomeOf(value) !== 'ok')
      this.#release({ ...awaited, onResult: undefined }, { ...event, data }, value, 200)
    })
  }

  #release(awaited: Awaited, event: StreamEvent, value: JsonObject, status: number): void {
    if (this.#answer.given) return
    this.#trail.note(event, true)
    awaited.onResult?.(value.result)
    this.#answer.give(status, event, outcomeOf(value))
    if (this.#answer.client.streaming) this.#timer = setTimeout(() => this.#handle.abort(), LINGER_MS).unref()
  }

  #pass(event: StreamEvent): void {
    if (!this.#answer.client.streaming) return
    this.#trail.note(event)
    this.#answer.client.write(event)
  }

  #rejected(body: string): Promise<void> | undefined {
    const { status, data, failure } = rejectionOf(
      this.#request,
      this.#awaited,
      { status: this.#status, why: this.#why },
      body,
    )
    // The upstream has yet to notice that the stream which is being resumed is dead. The client tries again.
    if (status === 409 && this.#request.exchange.verb === 'GET')
      this.#answer.give(status, this.#awaited ? undefined : { data })
    else if (this.#awaited?.call && !failure && status === this.#status)
      return this.#respond(this.#awaited, { data }, JSON.parse(data))
    else this.#answer.give(status, { data }, failure ? 'failed' : 'error', failure)
    return undefined
  }

  #giveUp(why: string): void {
    this.#stopUpstream()
    this.fail(why)
  }

  #stopUpstream(): void {
    this.#handle.abort()
    cancelUpstream(this.#request, this.#awaited)
  }

  /**
   * In a session a disconnect is no cancel: the request goes on, and its outcome is logged. But a server lets a stream
   * be resumed only once it has seen it close. A handshake that is left has no session to go on in.
   */
  #disconnected(): void {
    const { verb, modern } = this.#request.exchange
    const opening = this.#awaited?.method === 'initialize'
    if (verb !== 'GET' && !modern && !opening && !this.#resumable) return
    this.#handle.abort(true)
    this.#answer.give(200, undefined, modern ? 'cancelled' : 'interrupted')
  }

  #stopTimer(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
  }
}
