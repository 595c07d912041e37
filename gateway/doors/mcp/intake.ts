import type { IncomingMessage } from 'node:http'
import type { Authenticator } from '../../caller/authenticator.ts'
import { type BodyLimits, readJson, requireJsonType } from '../../http/body.ts'
import { authenticate, checkOrigin, type OriginSettings, traceIdOf } from '../../http/caller.ts'
import { Refusal } from '../../http/refusal.ts'
import { valueAt } from '../../json/value.ts'
import type { Principal } from '../../model/chain.ts'
import type { Upstream } from '../../upstream/connection.ts'
import type { Exchange, Message } from '../../upstream/upstream.ts'
import { type Call, forwardedHeaders, identityOf } from './call.ts'
import { withoutCapabilities } from './capabilities.ts'
import { idText, readMessage } from './message.ts'
import { METHODS, type MethodSpec } from './methods.ts'
import { type Asked, lostSession } from './render.ts'
import type { SessionIds } from './session-ids.ts'
import { checkEnvelope, isModern } from './stateless.ts'

export interface IntakeParts {
  authenticator: Authenticator
  upstreams: ReadonlyMap<string, Upstream>
  sessionIds: SessionIds
  origins: OriginSettings
  limits: BodyLimits
}

/** What has been learnt of a request so far, which is what a refusal of it can answer with and log. */
export interface Progress extends Asked {
  principal?: Principal
  traceId?: string
}

/** Checks all that can be checked without a policy. Throws a `Refusal`. */
export async function readCall(
  request: IncomingMessage,
  name: string,
  progress: Progress,
  parts: IntakeParts,
): Promise<Call> {
  const { headers, method: verb } = request
  progress.traceId = traceIdOf(headers.traceparent)
  checkOrigin(request, parts.origins)
  const principal = await authenticate(request, parts.authenticator)
  progress.principal = principal
  const upstream = parts.upstreams.get(name)
  if (!upstream) {
    throw new Refusal(
      404,
      'unknown-upstream',
      `There is no such upstream. The routes are /mcp/<name> for: ${[...parts.upstreams.keys()].join(', ')}.`,
    )
  }
  if (verb !== 'POST' && verb !== 'GET' && verb !== 'DELETE') throw wrongVerb('GET, POST, DELETE')
  const read = verb === 'POST' ? await readBody(request, progress, parts.limits) : undefined
  const modern = isModern(headers, read)
  if (modern && !read) throw wrongVerb('POST')
  const spec = read && specOf(request, read, modern)
  const { user, agent } = identityOf(principal)
  // `initialize` starts afresh, whatever dead session its client still remembers.
  const sealed = modern || read?.method === 'initialize' ? undefined : headers['mcp-session-id']
  const session = typeof sealed === 'string' ? parts.sessionIds.open(name, user, sealed) : undefined
  if (sealed !== undefined && session === undefined) throw lostSession()
  const message = read && withoutCapabilities(read, upstream.settings.roots)
  const exchange: Exchange = { verb, headers: forwardedHeaders(headers, modern), session, message, modern, user, agent }
  const standing = upstream.transport.checkSession(exchange)
  if (standing === 'unknown') throw lostSession()
  if (standing === 'missing') {
    throw new Refusal(
      400,
      'unknown-session',
      'Send initialize first, and then its Mcp-Session-Id header with every request.',
      { code: -32600 },
    )
  }
  const scope = session === undefined ? `${name} -` : `${name} =${session}`
  return { principal, upstream, request, exchange, spec, idText: progress.idText, scope, traceId: progress.traceId }
}

async function readBody(request: IncomingMessage, progress: Progress, limits: BodyLimits): Promise<Message> {
  requireJsonType(request)
  const body = await readJson(request, limits)
  const method = valueAt(body.value, 'method')
  progress.idText = idText(body)
  progress.method = typeof method === 'string' ? method.slice(0, 256) : undefined
  progress.modern = isModern(request.headers, body)
  progress.traceId ??= traceIdOf(valueAt(body.value, 'params', '_meta', 'traceparent'))
  return readMessage(body)
}

function specOf(request: IncomingMessage, message: Message, modern: boolean): MethodSpec | undefined {
  const { method, id } = message
  if (method === undefined) return undefined
  const spec = METHODS.get(method)
  if (modern) checkEnvelope(request.headers, message, spec)
  if (!spec || spec.only === (modern ? 'legacy' : 'modern')) {
    const status = modern ? 404 : id === undefined ? 400 : 200
    throw new Refusal(status, 'unknown-method', `Method not found: ${method}.`, { code: -32601 })
  }
  if ((id === undefined) !== (spec.notification === true)) {
    throw new Refusal(
      400,
      'invalid-request',
      `${method} must be sent ${id === undefined ? 'with' : 'without'} an id.`,
      { code: -32600 },
    )
  }
  return spec
}

function wrongVerb(allow: string): Refusal {
  return new Refusal(405, 'invalid-request', `This endpoint takes ${allow}.`, { code: -32600, headers: { allow } })
}
