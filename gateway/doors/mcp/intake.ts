import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Caller } from '../../caller/caller.ts'
import { whyEnded } from '../../decide/admit.ts'
import { type BodyLimits, readJson, requireJsonType } from '../../http/body.ts'
import { traceparentOf } from '../../http/headers.ts'
import { Refusal } from '../../http/refusal.ts'
import { valueAt } from '../../json/value.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import type { Exchange, Message } from '../../upstream/transport.ts'
import type { Attempt } from '../guard.ts'
import { withoutCapabilities } from './capabilities.ts'
import { idText, readMessage } from './message.ts'
import { METHODS, type MethodSpec } from './methods.ts'
import { type Asked, lostSession } from './render.ts'
import { forwardedHeaders, type McpRequest } from './request.ts'
import type { SessionIds } from './session-ids.ts'
import { checkEnvelope, isModern } from './stateless.ts'

/** As much as is known of a request, which is what a refusal of it can answer with and record. */
export interface McpAttempt extends Attempt, Asked {
  incoming: IncomingMessage
  response: ServerResponse
  /** The upstream's name, from the route. */
  server: string
  /** Each is called when the request is over. */
  releases: ((() => void) | undefined)[]
}

/** Checks all that can be checked without a policy. Throws a `Refusal`. */
export async function readRequest(
  now: Snapshot,
  caller: Caller,
  attempt: McpAttempt,
  sessionIds: SessionIds,
): Promise<McpRequest> {
  const { incoming, server: name } = attempt
  const { headers, method: verb } = incoming
  const upstream = now.upstreams.get(name)
  if (!upstream) {
    throw new Refusal(
      404,
      'unknown-upstream',
      `There is no such upstream. The routes are /mcp/<name> for: ${[...now.upstreams.keys()].join(', ')}.`,
    )
  }
  if (verb !== 'POST' && verb !== 'GET' && verb !== 'DELETE') throw wrongVerb('GET, POST, DELETE')
  const read = verb === 'POST' ? await readBody(attempt, now.config.limits) : undefined
  const modern = isModern(headers, read)
  if (modern && !read) throw wrongVerb('POST')
  const spec = read && specOf(incoming, read, modern)
  const { userKey: user, agentKey: agent } = caller
  // `initialize` starts afresh, whatever dead session its client still remembers.
  const sealed = modern || read?.method === 'initialize' ? undefined : headers['mcp-session-id'] || undefined
  const session = typeof sealed === 'string' ? sessionIds.open(name, user, sealed) : undefined
  if (sealed !== undefined && session === undefined) throw lostSession()
  const message = read && withoutCapabilities(read, upstream.settings.roots)
  const exchange: Exchange = { verb, headers: forwardedHeaders(headers, modern), session, message, modern, user, agent }
  const standing = upstream.connection.transport.checkSession(exchange)
  const opens = session === undefined && (spec?.reach === 'session' || standing === 'missing' || caller.seenEnded)
  const ended = opens ? await whyEnded(now, caller) : undefined
  if (opens) caller.seenEnded = ended !== undefined
  if (standing === 'missing' && !ended) {
    throw new Refusal(
      400,
      'unknown-session',
      'Send initialize first, and then its Mcp-Session-Id header with every request.',
      { code: -32600 },
    )
  }
  const scope = session === undefined ? `${name} -` : `${name} =${session}`
  return {
    now,
    caller,
    ended,
    upstream,
    incoming,
    exchange,
    spec,
    idText: attempt.idText,
    scope,
    trace: attempt.action.trace,
  }
}

async function readBody(attempt: McpAttempt, limits: BodyLimits): Promise<Message> {
  const { incoming, action } = attempt
  requireJsonType(incoming)
  const body = await readJson(incoming, limits)
  const method = valueAt(body.value, 'method')
  attempt.idText = idText(body)
  attempt.method = typeof method === 'string' ? method.slice(0, 256) : undefined
  attempt.modern = isModern(incoming.headers, body)
  action.method = attempt.method ?? action.method
  const { trace } = action
  if (trace) {
    // The conventions prefer the message's own context, since one HTTP client may carry many callers' messages.
    trace.parent = traceparentOf(valueAt(body.value, 'params', '_meta', 'traceparent')) ?? trace.parent
    trace.id = attempt.idText === 'null' ? undefined : String(valueAt(body.value, 'id'))
    trace.session = incoming.headers['mcp-session-id']?.toString()
    trace.version = incoming.headers['mcp-protocol-version']?.toString()
  }
  return readMessage(body)
}

function specOf(incoming: IncomingMessage, message: Message, modern: boolean): MethodSpec | undefined {
  const { method, id } = message
  if (method === undefined) return undefined
  const spec = METHODS.get(method)
  if (modern) checkEnvelope(incoming.headers, message, spec)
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
