// A session that began before its user had a credential. Its id holds the client's handshake, which is repeated to the
// upstream once there is one, so the client need not start again.
import { hash, randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Vault } from '../../../credentials/vault.ts'
import { Refusal } from '../../../http/refusal.ts'
import { isObject, type JsonObject, tryParse, valueAt } from '../../../json/value.ts'
import { WAITING_SESSION } from '../../../upstream/credential.ts'
import { LEGACY_REVISION, messageOfValue, silenceLimitMs } from '../../../upstream/transport.ts'
import type { McpRequest } from '../request.ts'

/** The parameters of `initialize`. */
interface Hello extends JsonObject {
  protocolVersion: string
  capabilities: unknown
}

/** The session is absent where the upstream keeps none. */
interface Opened {
  session?: string
  version: string
}

const REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', LEGACY_REVISION]
/** Of each part of the handshake, since the id travels in a header. */
const MAX_PART = 600
const KEEP_MS = 7 * 86_400_000

export function helloOf(params: unknown): Hello {
  const { protocolVersion: asked, capabilities, clientInfo } = isObject(params) ? params : {}
  const fitting = (...values: unknown[]): unknown =>
    values.find((it) => isObject(it) && JSON.stringify(it).length <= MAX_PART)
  const [name, version] = ['name', 'version'].map((key) => String(valueAt(clientInfo, key)).slice(0, 60))
  return {
    protocolVersion: REVISIONS.find((it) => it === asked) ?? LEGACY_REVISION,
    capabilities: fitting(capabilities, { elicitation: valueAt(capabilities, 'elicitation') }, {}),
    clientInfo: { name, version },
  }
}

export function waitingSessionId(hello: Hello): string {
  return `${WAITING_SESSION}${randomBytes(12).toString('base64url')}~${Buffer.from(JSON.stringify(hello)).toString('base64url')}`
}

/** Undefined for a session that the upstream opened. */
export function helloIn(session: string | undefined): Hello | undefined {
  if (!session?.startsWith(WAITING_SESSION)) return undefined
  return helloOf(tryParse(Buffer.from(session.split('~').at(-1) ?? '', 'base64url').toString()))
}

export class WaitingSessions {
  readonly #opened = new LRUCache<string, Promise<Opened>>({ max: 10_000 })

  /** Moves a request from a waiting session into the upstream's, which it opens if no gateway has yet. */
  async resume(request: McpRequest, vault: Vault): Promise<void> {
    const { exchange, upstream, now } = request
    const hello = helloIn(exchange.session)
    if (!hello) return
    const slot = { space: `waiting:${hash('sha256', `${exchange.user} ${request.scope}`)}`, field: 'session' }
    const find = async (): Promise<Opened> => {
      const known = await vault.read(slot)
      if (known) return JSON.parse(known.token)
      const opened = await shakeHands(request, hello)
      await vault.write(slot, { token: JSON.stringify(opened) }, now.clock() + KEEP_MS)
      return opened
    }
    const opening = this.#opened.get(slot.space) ?? find()
    this.#opened.set(slot.space, opening)
    const { session, version } = await opening.catch((error: unknown) => {
      this.#opened.delete(slot.space)
      throw error
    })
    exchange.session = session
    if (exchange.headers['mcp-protocol-version']) exchange.headers['mcp-protocol-version'] = version
    request.scope = session === undefined ? `${upstream.name} -` : `${upstream.name} =${session}`
  }
}

async function shakeHands(request: McpRequest, hello: Hello): Promise<Opened> {
  const { session, result } = await ask(request, { id: 0, method: 'initialize', params: hello })
  const version = REVISIONS.find((it) => it === valueAt(result, 'protocolVersion')) ?? hello.protocolVersion
  await ask(request, { method: 'notifications/initialized' }, { session, version })
  return { session, version }
}

/** It is sent as the user's own request, so the session counts towards their limits. */
function ask(
  request: McpRequest,
  body: { id?: number; method: string; params?: Hello },
  opened?: Opened,
): Promise<{ session?: string; result?: unknown }> {
  const { upstream, exchange } = request
  const headers = {
    accept: 'application/json, text/event-stream',
    ...(opened && { 'mcp-protocol-version': opened.version }),
  }
  return new Promise((resolve, reject) => {
    let session: string | undefined
    const settle = (outcome: { result?: unknown } | string): void => {
      clearTimeout(timer)
      setImmediate(() => handle.abort())
      if (typeof outcome === 'object') resolve({ session, ...outcome })
      else
        reject(
          request.refusal ??
            new Refusal(200, 'upstream-unavailable', `Upstream ${upstream.name} ${outcome}. Nothing was done.`),
        )
    }
    const timer = setTimeout(
      () => settle('did not answer initialize'),
      silenceLimitMs(upstream.settings, body.method, false),
    )
    const handle = upstream.send(
      { ...exchange, verb: 'POST', headers, session: opened?.session, message: messageOfValue(body) },
      {
        head(head) {
          session = head.session
        },
        event({ data = '' }) {
          const result = valueAt(tryParse(data), 'result')
          if (result) settle({ result })
        },
        end: () => settle(opened ? {} : 'refused initialize'),
        fail: (why) => settle(why),
      },
    )
  })
}
