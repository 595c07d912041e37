// The gateway as a client in its own right, for catalogues and health checks.
import { randomUUID } from 'node:crypto'
import { isObject, type JsonObject, tryParse, valueAt } from '../json/value.ts'
import { RemitError } from '../model/errors.ts'
import {
  type Exchange,
  GATEWAY_ITSELF,
  type Head,
  LEGACY_REVISION,
  META_CAPABILITIES,
  META_VERSION,
  messageOfValue,
  QUICK_TIMEOUT_MS,
  type Transport,
} from './transport.ts'

/** Whose view of the upstream: one session's, or that of all callers who have none. */
export interface View {
  modern: boolean
  version?: string
  session?: string
  /** A stateless client's, as JSON text. */
  capabilities?: string
}

/** Some servers list a tool only to clients that can do what it needs. */
export const OWN_CAPABILITIES: JsonObject = { sampling: {}, elicitation: { form: {}, url: {} } }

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
  return status === 404 || (status === 400 && /session|not initialized/i.test(body.slice(0, 1000)))
}

export class OwnClient {
  readonly #transport: Transport
  readonly #info: JsonObject
  readonly #timeoutMs: () => number

  constructor(transport: Transport, version: string, timeoutMs: () => number) {
    this.#timeoutMs = timeoutMs
    this.#transport = transport
    this.#info = { name: 'remit', version }
  }

  /** Every page of the tool list. */
  listTools(view: View): Promise<unknown[]> {
    return view.modern || view.session !== undefined ? this.#pages(view) : this.inSession((own) => this.#pages(own))
  }

  discover(view: View): Promise<unknown> {
    return this.#request(view, 'server/discover', {})
  }

  /** Runs `work` in a session of the gateway's own. */
  async inSession<T>(work: (view: View) => Promise<T>): Promise<T> {
    const params = { protocolVersion: LEGACY_REVISION, capabilities: OWN_CAPABILITIES, clientInfo: this.#info }
    const { result, session } = await this.#request({ modern: false }, 'initialize', params)
    const version = valueAt(result, 'protocolVersion')
    const view = { modern: false, session, version: typeof version === 'string' ? version : LEGACY_REVISION }
    try {
      await this.#send(view, 'POST', { method: 'notifications/initialized' })
      return await work(view)
    } finally {
      if (session !== undefined) await this.#send(view, 'DELETE').catch(() => {})
    }
  }

  async #pages(view: View): Promise<unknown[]> {
    let tools: unknown[] = []
    let cursor: unknown
    for (let page = 0; page < MAX_PAGES && tools.length <= MAX_TOOLS; page++) {
      const { result } = await this.#request(view, 'tools/list', cursor ? { cursor } : {})
      if (!Array.isArray(result.tools)) throw new UpstreamError('answered tools/list with no list of tools')
      tools = tools.concat(result.tools)
      cursor = result.nextCursor
      if (!cursor) return tools
    }
    throw new UpstreamError(`lists over ${MAX_TOOLS} tools or ${MAX_PAGES} pages`)
  }

  async #request(view: View, method: string, params: JsonObject): Promise<{ result: JsonObject; session?: string }> {
    const capabilities = { ...JSON.parse(view.capabilities ?? '{}'), ...OWN_CAPABILITIES }
    const _meta = view.modern ? { [META_VERSION]: view.version, [META_CAPABILITIES]: capabilities } : undefined
    const { head, answer } = await this.#send(view, 'POST', {
      id: `remit-${randomUUID()}`,
      method,
      params: { ...params, _meta },
    })
    if (isObject(answer?.result)) return { result: answer.result, session: head.session }
    const error = isObject(answer?.error) ? answer.error : undefined
    const what =
      typeof error?.code === 'number' ? `error ${error.code}` : head.status < 300 ? 'no result' : `HTTP ${head.status}`
    const lost = view.session !== undefined && meansLostSession(head.status, JSON.stringify(answer) ?? '')
    throw new UpstreamError(`answered ${method} with ${what}`, lost ? 404 : head.status, error)
  }

  #send(
    view: View,
    verb: Exchange['verb'],
    body?: JsonObject & { id?: string; method: string },
  ): Promise<{ head: Head; answer?: JsonObject }> {
    const headers: Record<string, string> = { accept: 'application/json, text/event-stream' }
    if (view.version) headers['mcp-protocol-version'] = view.version
    if (view.modern && body) headers['mcp-method'] = body.method
    const message = body && messageOfValue(body)
    const exchange = { ...view, verb, headers, message, user: GATEWAY_ITSELF, agent: GATEWAY_ITSELF }
    // `initialize` may have to wait for a server to be downloaded and started.
    const limit = body?.method === 'initialize' ? QUICK_TIMEOUT_MS : Math.min(this.#timeoutMs(), QUICK_TIMEOUT_MS)
    return new Promise((resolve, reject) => {
      let head: Head = { status: 0, stream: false }
      const settle = (outcome: JsonObject | undefined | UpstreamError): void => {
        clearTimeout(timer)
        if (outcome instanceof UpstreamError) reject(outcome)
        else resolve({ head, answer: outcome })
        // Later, so that a response which is about to end keeps its connection.
        setImmediate(() => handle.abort())
      }
      const timer = setTimeout(() => settle(new UpstreamError(`did not answer within ${limit / 1000} seconds`)), limit)
      const handle = this.#transport.send(exchange, {
        head: (it) => {
          head = it
        },
        event: ({ data = '' }) => {
          const value = tryParse(data)
          if (head.status >= 400) settle(isObject(value) ? value : { text: data })
          else if (isObject(value) && value.id === body?.id && value.method === undefined) settle(value)
        },
        end: () => settle(undefined),
        fail: (why) => settle(new UpstreamError(why)),
      })
    })
  }
}
