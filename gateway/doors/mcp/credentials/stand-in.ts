import { type JsonObject, valueAt } from '../../../json/value.ts'
import type { CatalogueEntry } from '../../../upstream/catalogue.ts'
import type { View } from '../../../upstream/client.ts'
import { describeTool } from '../../../upstream/tool-access.ts'
import {
  type Exchange,
  type Handle,
  MODERN_REVISION,
  messageOfValue,
  type Receiver,
} from '../../../upstream/transport.ts'
import { Upstream } from '../../../upstream/upstream.ts'
import { VERSION } from '../../../version.ts'
import { helloOf, waitingSessionId } from './waiting-sessions.ts'

export interface StandInParts {
  /** The user has connected since the connect tool was listed. */
  connected: boolean
  /** The user can connect by themselves. Otherwise a list is refused, with the reason. */
  offersTool: boolean
  isReady(): Promise<boolean>
  elicitationId(): string | undefined
}

export const CONNECT_TOOL = 'remit_connect'
const READ_ONLY = { readOnlyHint: true }
const POLL_MS = 1000
const CAPABILITIES = { tools: { listChanged: true }, prompts: { listChanged: true }, resources: { listChanged: true } }
const EMPTY_LISTS: Record<string, string> = {
  'prompts/list': 'prompts',
  'resources/list': 'resources',
  'resources/templates/list': 'resourceTemplates',
}

/**
 * Answers for an upstream that the user has not connected. A host hides a server whose handshake fails, and its user
 * would never see the link. So the handshake succeeds, and the list holds one tool, which leads to the link.
 */
export class StandIn extends Upstream {
  readonly #parts: StandInParts

  constructor({ settings, connection }: Upstream, parts: StandInParts) {
    super(settings, connection)
    this.#parts = parts
  }

  answers(exchange: Exchange): boolean {
    const { id, method } = exchange.message ?? {}
    return id === undefined || method === undefined || this.#result(exchange) !== undefined
  }

  override async findTool(_: View, name: string): Promise<CatalogueEntry | undefined> {
    return name === CONNECT_TOOL
      ? { facts: describeTool(this.name, name, READ_ONLY), inputSchema: undefined, definitions: [] }
      : undefined
  }

  override send(exchange: Exchange, receiver: Receiver): Handle {
    if (exchange.verb === 'GET') return this.#listen(receiver)
    const { id, method, value } = exchange.message ?? {}
    const timer = setImmediate(() => {
      const result = id === undefined ? undefined : this.#result(exchange)
      const session = method === 'initialize' ? waitingSessionId(helloOf(value?.params)) : undefined
      receiver.head({ status: result || exchange.verb === 'DELETE' ? 200 : 202, stream: false, session })
      const modern = exchange.modern && {
        resultType: 'complete',
        ...(method !== 'tools/call' && { ttlMs: 0, cacheScope: 'private' }),
      }
      if (result) receiver.event({ data: messageOfValue({ id, result: { ...result, ...modern } }).text })
      receiver.end()
    })
    return { abort: () => clearImmediate(timer) }
  }

  #result({ message }: Exchange): JsonObject | undefined {
    const { connected, offersTool } = this.#parts
    const method = message?.method ?? ''
    const serverInfo = { name: 'remit', version: VERSION }
    if (method === 'initialize')
      return {
        protocolVersion: helloOf(valueAt(message?.value, 'params')).protocolVersion,
        capabilities: CAPABILITIES,
        serverInfo,
      }
    if (method === 'server/discover') {
      const capabilities = { tools: {}, prompts: {}, resources: {} }
      return {
        supportedVersions: [MODERN_REVISION],
        capabilities,
        _meta: { 'io.modelcontextprotocol/serverInfo': serverInfo },
      }
    }
    if (method === 'ping' || method === 'logging/setLevel') return {}
    if (method === 'tools/call' && connected)
      return { content: [{ type: 'text', text: `${this.name} is connected. List its tools again.` }] }
    if (!offersTool) return undefined
    const description = `The tools of ${this.name} appear once the user has connected it. Call this when you need them.`
    if (method === 'tools/list')
      return { tools: [{ name: CONNECT_TOOL, description, inputSchema: { type: 'object' }, annotations: READ_ONLY }] }
    const list = EMPTY_LISTS[method]
    return list ? { [list]: [] } : undefined
  }

  /** Announces the connection and ends, upon which the client opens a stream to the upstream itself. */
  #listen(receiver: Receiver): Handle {
    let aborted = false
    const say = (method: string, params?: JsonObject): void =>
      receiver.event({ data: messageOfValue({ method, params }).text })
    const look = async (): Promise<void> => {
      const ready = await this.#parts.isReady().catch(() => false)
      if (aborted) return
      if (!ready) return void setTimeout(look, POLL_MS).unref()
      const elicitationId = this.#parts.elicitationId()
      if (elicitationId) say('notifications/elicitation/complete', { elicitationId })
      for (const list of Object.keys(CAPABILITIES)) say(`notifications/${list}/list_changed`)
      receiver.end()
    }
    setImmediate(() => {
      if (!aborted) receiver.head({ status: 200, stream: true })
      void look()
    })
    return {
      abort() {
        aborted = true
      },
    }
  }
}
