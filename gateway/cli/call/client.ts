// An MCP client for one tool call. Unlike the gateway's client for upstreams, it keeps the body of a refusal.
import { parseExact, stringifyExact } from '../../json/exact.ts'
import { isObject, type JsonObject, tryParse, valueAt } from '../../json/value.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import { type Answer, HttpClient } from '../../outbound/client.ts'
import { readEvents } from '../../upstream/sse.ts'
import { LEGACY_REVISION, META_CAPABILITIES, META_VERSION, MODERN_REVISION } from '../../upstream/transport.ts'
import { VERSION } from '../../version.ts'

export interface ToolCall {
  server: string
  tool: string
  args: JsonObject
  token: string
}

/** The gateway's own limits are the ones that end a call, so these are the most that it can be given. */
const BOUNDS = { maxBytes: 256 * 1024 * 1024, timeoutMs: 3_600_000 }
/** The code of the gateway's own refusals, which another revision of MCP would not change. */
const REFUSED = -31403

/** Resolves with the JSON-RPC response to the call, or with the gateway's refusal of the handshake before it. */
export async function callTool(gateway: string, { server, tool, args, token }: ToolCall): Promise<JsonObject> {
  const url = `${gateway}/mcp/${encodeURIComponent(server)}`
  const http = new HttpClient()
  const send = (headers: Record<string, string>, message?: JsonObject): Promise<Answer> =>
    http
      .request(url, {
        method: message ? 'POST' : 'DELETE',
        headers: {
          authorization: `Bearer ${token}`,
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
          ...headers,
        },
        body: message && stringifyExact({ jsonrpc: '2.0', ...message }),
        ...BOUNDS,
      })
      .catch((error: unknown) => {
        const why = `No answer from the gateway at ${gateway} (${messageOf(error)}). Is \`remit serve\` running?`
        throw new RemitError('gateway-unavailable', why)
      })
  const request = (_meta?: JsonObject): JsonObject => ({
    id: 2,
    method: 'tools/call',
    params: { name: tool, arguments: args, _meta },
  })

  const clientInfo = { name: 'remit-call', version: VERSION }
  const params = { protocolVersion: LEGACY_REVISION, capabilities: {}, clientInfo }
  const opened = await send({}, { id: 1, method: 'initialize', params })
  const handshake = responseIn(opened, url)
  if (valueAt(handshake, 'error', 'code') === REFUSED) return handshake
  if (handshake.error) {
    // A server that refuses `initialize` may speak only stateless MCP (2026-07-28, Versioning).
    const headers = {
      'mcp-protocol-version': MODERN_REVISION,
      'mcp-method': 'tools/call',
      'mcp-name': /^[!-~]+$/.test(tool) ? tool : `=?base64?${Buffer.from(tool).toString('base64')}?=`,
    }
    return responseIn(await send(headers, request({ [META_VERSION]: MODERN_REVISION, [META_CAPABILITIES]: {} })), url)
  }
  const session = opened.headers['mcp-session-id']
  const headers = {
    'mcp-protocol-version': String(valueAt(handshake, 'result', 'protocolVersion') ?? LEGACY_REVISION),
    ...(session && { 'mcp-session-id': String(session) }),
  }
  try {
    await send(headers, { method: 'notifications/initialized' })
    return responseIn(await send(headers, request()), url)
  } finally {
    if (session) await send(headers).catch(() => {})
  }
}

function responseIn({ headers, body, statusText }: Answer, url: string): JsonObject {
  const texts: string[] = []
  if (headers['content-type']?.startsWith('text/event-stream'))
    readEvents(BOUNDS.maxBytes, ({ data = '' }) => texts.push(data))(body)
  else texts.push(body.toString())
  const response = texts
    .map((it) => tryParse(it, parseExact))
    .filter(isObject)
    .find((it) => it.jsonrpc && (it.result || it.error))
  if (response) return response
  throw new RemitError('gateway-unavailable', `${url} answered ${statusText}, with no MCP response.`)
}
