import type { Clock } from '../model/runtime.ts'
import { HttpClient } from '../outbound/client.ts'
import { Cookies } from './cookies.ts'
import type { Credential } from './credential.ts'
import { type ResponseOptions, ResponseReader } from './http-response.ts'
import { HttpSessions } from './http-sessions.ts'
import type { SessionCap } from './session-cap.ts'
import { answerSoon } from './stdio/reply.ts'
import { type Exchange, GATEWAY_ITSELF, type Handle, type Receiver, type Transport, tell } from './transport.ts'

export interface HttpOptions extends ResponseOptions {
  /** The credential for a request that brings none, as the gateway's own do. Names are in lower case. */
  credential(): Record<string, string> | undefined
  /** Under `auth.client_credentials`, the gateway's token, which takes the place of that. */
  ownCredential(): Promise<Credential> | undefined
  ca?: string
  cap: SessionCap
  clock: Clock
}

/** A Streamable HTTP upstream. */
export class HttpTransport implements Transport {
  readonly #options: HttpOptions
  readonly #http: HttpClient
  readonly #origin: string
  readonly #path: string
  readonly #cookies = new Cookies()
  readonly #sessions: HttpSessions

  constructor(options: HttpOptions) {
    const url = new URL(options.url)
    this.#options = options
    this.#path = url.pathname + url.search
    this.#origin = url.origin
    this.#http = new HttpClient({ tls: { ca: options.ca } })
    this.#sessions = new HttpSessions(options.cap, options.clock, (session, user) => {
      this.#endSession(session, user).catch(() => {})
    })
  }

  checkSession(): 'ok' {
    return 'ok'
  }

  holds(session: string): boolean {
    return this.#sessions.has(session)
  }

  makeRoom(user: string): string | undefined {
    return this.#sessions.makeRoom(user)
  }

  send(exchange: Exchange, receiver: Receiver, credential = this.#options.credential()): Handle {
    const { verb, headers, session, message } = exchange
    const full = message?.method === 'initialize' && this.makeRoom(exchange.user)
    if (full) return answerSoon(exchange, receiver, (reply) => reply.fail(full))
    // Not a spread: V8 is slow to add to what one makes.
    const sent: Record<string, string> = Object.assign({}, headers, credential)
    if (session !== undefined) sent['mcp-session-id'] = session
    if (message) sent['content-type'] = 'application/json'
    const cookies = this.#cookies
    const cookie = cookies.for(exchange)
    if (cookie) sent.cookie = sent.cookie ? `${sent.cookie}; ${cookie}` : cookie
    const visit = this.#sessions.visit(exchange)
    const reader = new ResponseReader(receiver, this.#options, { exchange, credential, visit, cookies })
    this.#http.dispatch(
      { origin: this.#origin, path: this.#path, method: verb, headers: sent, body: message?.text },
      reader,
    )
    reader.dispatched = true
    return reader
  }

  close(): Promise<void> {
    return this.#http.close()
  }

  /** Rejects if the gateway cannot get its own token. The server then keeps the session until it expires there. */
  async #endSession(session: string, onBehalfOf: string): Promise<void> {
    const headers = (await this.#options.ownCredential())?.headers
    tell(
      { send: (exchange, receiver) => this.send(exchange, receiver, headers) },
      { verb: 'DELETE', headers: {}, session, modern: false, user: GATEWAY_ITSELF, agent: GATEWAY_ITSELF, onBehalfOf },
    )
  }
}
