// The gateway as a client in its own right, for catalogues and health checks.

import { randomInt } from 'node:crypto'
import { isObject, type JsonObject, tryParse, valueAt } from '../json/value.ts'
import { RemitError } from '../model/errors.ts'
import { VERSION } from '../version.ts'
import { type Credential, sendAs } from './credential.ts'
import { reasonIn } from './http-faults.ts'
import {
  describeLimit,
  type Exchange,
  GATEWAY_ITSELF,
  type Head,
  LEGACY_REVISION,
  META_CAPABILITIES,
  META_VERSION,
  messageOfValue,
  type Receiver,
  type RequestId,
  silenceLimitMs,
  type Transport,
  type UpstreamSettings,
} from './transport.ts'

/** Whose view of the upstream: one session's, or that of all callers who have none. */
export interface View {
  modern: boolean
  version?: string
  session?: string
  /** It fails, and opens no session, if the server wants one. */
  noHandshake?: boolean
  /** The user whose session it is. */
  onBehalfOf?: string
  credential?: Credential
  /** A stateless client's capabilities, as JSON text. */
  capabilities?: string
  /** The client's ids are strings. Some servers take only those, and others only integers. */
  stringIds?: boolean
}

/** Some servers list a tool only to clients that can do what it needs. */
export const OWN_CAPABILITIES: JsonObject = { sampling: {}, elicitation: { form: {}, url: {} } }

/** Some servers take only 32-bit integers. A client that shares the session counts from 0, and cannot guess these. */
const OWN_IDS = [2 ** 29, 2_000_000_000] as const
const MALFORMED: unknown[] = [-32700, -32600, -32602]
/** Invalid params may well speak of a tool's own sessions, so there it takes plainer words. */
const PLAINLY_LOST =
  /mcp-session-id|not initialized|(invalid|unknown|expired|no valid) session|session (not found|expired)/i
const MAX_PAGES = 1000
const MAX_TOOLS = 50_000

export class UpstreamError extends RemitError {
  override name = 'UpstreamError'
  /** What the upstream answered, if it did. */
  readonly status: number | undefined
  readonly rpcError: JsonObject | undefined

  /** `why` follows the upstream's name in a sentence. */
  constructor(why: string, status?: number, rpcError?: JsonObject) {
    super('upstream-unavailable', why)
    this.status = status
    this.rpcError = rpcError
  }
}

/** Many servers answer 400 for a session that they have forgotten. Only a 404 makes a client start again. */
export function meansLostSession(status: number | undefined, body: string): boolean {
  if (status !== 400) return status === 404
  const start = body.slice(0, 1000)
  return (start.includes('-32602') ? PLAINLY_LOST : /session|not initialized/i).test(start)
}

/** Whether the server could not make sense of a request. */
function isMalformed(error: unknown): boolean {
  if (!(error instanceof UpstreamError) || meansLostSession(error.status, error.message)) return false
  return error.status === 400 || error.status === 422 || MALFORMED.includes(error.rpcError?.code)
}

export interface OwnClientOptions {
  settings(): UpstreamSettings
  mask(text: string): string
}

export class OwnClient {
  readonly #transport: Transport
  readonly #options: OwnClientOptions

  constructor(transport: Transport, options: OwnClientOptions) {
    this.#transport = transport
    this.#options = options
  }

  /** Every page of the tool list. It asks as the client did, and shakes hands only if the server wants a session. */
  listTools(view: View): Promise<unknown[]> {
    return this.#pages(view).catch((error: unknown) => {
      const wantsSession = error instanceof UpstreamError && meansLostSession(error.status, error.message)
      if (view.modern || view.session !== undefined || view.noHandshake || !wantsSession) throw error
      return this.inSession((own) => this.#pages(own), view.credential)
    })
  }

  /** Resolves with the HTTP status. A ping opens no session, and may come before a handshake (2025-11-25, Lifecycle). */
  async ping(credential?: Credential): Promise<number> {
    return (await this.#send({ modern: false, credential }, 'POST', { id: randomInt(...OWN_IDS), method: 'ping' })).head
      .status
  }

  discover(view: View): Promise<unknown> {
    return this.#request(view, 'server/discover', {})
  }

  /** Runs `work` in a session of the gateway's own. */
  async inSession<T>(work: (view: View) => Promise<T>, credential?: Credential): Promise<T> {
    const params = {
      protocolVersion: LEGACY_REVISION,
      capabilities: OWN_CAPABILITIES,
      clientInfo: { name: 'remit', version: VERSION },
    }
    const { result, session } = await this.#request({ modern: false, credential }, 'initialize', params)
    const version = valueAt(result, 'protocolVersion')
    const view = {
      modern: false,
      session,
      credential,
      version: typeof version === 'string' ? version : LEGACY_REVISION,
    }
    try {
      await this.#send(view, 'POST', { method: 'notifications/initialized' })
      return await work(view)
    } finally {
      if (session !== undefined) await this.#send(view, 'DELETE').catch(() => {})
    }
  }

  async #pages(view: View): Promise<unknown[]> {
    const tools: unknown[] = []
    const names = new Set<unknown>()
    const used = new Set<unknown>([''])
    let cursor: unknown
    for (let page = 0; page < MAX_PAGES && tools.length <= MAX_TOOLS; page++) {
      // An empty cursor is a cursor like any other (2026-07-28, Pagination). But some servers mean "no more" by it, and
      // then refuse it or start again. Others repeat the last page for ever.
      const doubtful = used.has(cursor)
      const { result } = await this.#page(view, cursor).catch((error: unknown) => {
        if (cursor !== '' || !(error instanceof UpstreamError) || (error.status ?? 500) >= 500) throw error
        return { result: { tools: [] } as JsonObject }
      })
      if (!Array.isArray(result.tools)) throw new UpstreamError('answered tools/list with no list of tools')
      const known = names.size
      for (const tool of result.tools) names.add(valueAt(tool, 'name'))
      if (doubtful && names.size === known) return tools
      for (const tool of result.tools) tools.push(tool)
      used.add(cursor ?? '')
      cursor = result.nextCursor
      if (cursor === undefined || cursor === null) return tools
    }
    throw new UpstreamError(`lists over ${MAX_TOOLS} tools or ${MAX_PAGES} pages`)
  }

  /** Clients differ on whether a first page has empty `params` or none, and some servers take only one of the two. */
  #page(view: View, cursor: unknown): Promise<{ result: JsonObject }> {
    return this.#request(view, 'tools/list', { cursor }).catch((error: unknown) => {
      if (cursor !== undefined || view.modern || !isMalformed(error)) throw error
      return this.#request(view, 'tools/list', undefined)
    })
  }

  async #request(
    view: View,
    method: string,
    params: JsonObject | undefined,
  ): Promise<{ result: JsonObject; session?: string }> {
    const capabilities = { ...JSON.parse(view.capabilities ?? '{}'), ...OWN_CAPABILITIES }
    const _meta = view.modern ? { [META_VERSION]: view.version, [META_CAPABILITIES]: capabilities } : undefined
    const id = randomInt(...OWN_IDS)
    const { head, answer } = await this.#send(view, 'POST', {
      id: view.stringIds ? String(id) : id,
      method,
      params: params && { ...params, _meta },
    })
    if (isObject(answer?.result)) return { result: answer.result, session: head.session }
    const error = isObject(answer?.error) ? answer.error : undefined
    const what =
      typeof error?.code === 'number'
        ? `answered ${method} with error ${error.code}${reasonIn(JSON.stringify(answer), this.#options.mask)}`
        : (head.why ?? `answered ${method} with ${head.status < 300 ? 'no result' : `HTTP ${head.status}`}`)
    const lost = view.session !== undefined && meansLostSession(head.status, JSON.stringify(answer) ?? '')
    throw new UpstreamError(what, lost ? 404 : head.status, error)
  }

  /** A server may ask something before it answers, and wait. No client is on this stream, so only a ping can be served. */
  #reply(view: View, { id, method }: JsonObject): void {
    const answer =
      method === 'ping' ? { result: {} } : { error: { code: -32601, message: 'No client is on this stream.' } }
    this.#send(view, 'POST', { id: id as RequestId, ...answer }).catch(() => {})
  }

  #send(
    view: View,
    verb: Exchange['verb'],
    body?: JsonObject & { id?: RequestId; method?: string },
  ): Promise<{ head: Head; answer?: JsonObject }> {
    const headers: Record<string, string> = { accept: 'application/json, text/event-stream' }
    if (view.version) headers['mcp-protocol-version'] = view.version
    if (view.modern && body?.method) headers['mcp-method'] = body.method
    const message = body && messageOfValue(body)
    const exchange = { ...view, verb, headers, message, user: GATEWAY_ITSELF, agent: GATEWAY_ITSELF }
    const settings = this.#options.settings()
    const limit = silenceLimitMs(settings, body?.method, false)
    return new Promise((resolve, reject) => {
      let head: Head = { status: 0, stream: false }
      /** An error that names no request. It is the answer, unless a better one follows. */
      let unaddressed: JsonObject | undefined
      const settle = (outcome: JsonObject | undefined | UpstreamError): void => {
        clearTimeout(timer)
        if (outcome instanceof UpstreamError) reject(outcome)
        else resolve({ head, answer: outcome })
        // Later, so that a response which is about to end keeps its connection.
        setImmediate(() => handle.abort())
      }
      const silent = `did not answer ${body?.method ?? verb} within ${describeLimit(settings, limit)}`
      const timer = setTimeout(() => settle(new UpstreamError(silent)), limit)
      const receive = (value: JsonObject): void => {
        if (value.id === undefined || value.id === null) unaddressed = isObject(value.error) ? value : unaddressed
        else if (value.method !== undefined)
          body?.method && this.#reply({ ...view, session: view.session ?? head.session }, value)
        else if (String(value.id) === String(body?.id)) settle(value)
      }
      const receiver: Receiver = {
        head: (it) => {
          head = it
        },
        event: ({ data = '' }) => {
          const value = tryParse(data)
          if (head.status >= 400) settle(isObject(value) ? value : { text: data })
          else for (const it of [value].flat()) if (isObject(it)) receive(it)
        },
        end: () => settle(unaddressed),
        fail: (why) => settle(new UpstreamError(why)),
      }
      const handle = view.credential
        ? sendAs(this.#transport, exchange, receiver, view.credential)
        : this.#transport.send(exchange, receiver)
    })
  }
}
