import type { IncomingMessage, ServerResponse } from 'node:http'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { Hono } from 'hono'
import type { Caller } from '../../caller/caller.ts'
import type { Call } from '../../decide/call.ts'
import type { Fleet } from '../../fleet/fleet.ts'
import { traceparentOf } from '../../http/headers.ts'
import type { App } from '../../http/listener.ts'
import type { Refusal } from '../../http/refusal.ts'
import { valueAt } from '../../json/value.ts'
import type { Action } from '../../model/action.ts'
import type { Decision } from '../../model/decision.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { isWaiting } from '../../upstream/credential.ts'
import { guard } from '../guard.ts'
import type { Tickets } from '../hooks/tickets.ts'
import { actionOf } from './action.ts'
import { Capacity } from './capacity.ts'
import { type Claim, claimOwnership } from './check-ownership.ts'
import type { CredentialStep } from './credentials/attach.ts'
import { serveCors } from './cross-origin.ts'
import { answerEnded } from './ended.ts'
import { type McpAttempt, readRequest } from './intake.ts'
import { type Awaited, Ownership } from './ownership.ts'
import { Placement } from './placement.ts'
import { Relay } from './relay.ts'
import { lostSession, sendDenial, sendJson } from './render.ts'
import { type McpRequest, viewOf } from './request.ts'
import { METADATA_PATH, oauthOf, resourceMetadata, withMetadataLink } from './resource-metadata.ts'
import { type Round, Rounds } from './rounds.ts'
import { SessionIds } from './session-ids.ts'
import { isModern } from './stateless.ts'
import { narrowListen } from './subscriptions.ts'
import { noteCancellation, waitForAnswer } from './waiting.ts'

/** What the door remembers from one request to the next, and across reloads. */
interface Memory {
  capacity: Capacity
  ownership: Ownership
  placement: Placement
  rounds: Rounds
  sessionIds: SessionIds
  tickets: Tickets
  /** It is loaded by the first request that needs a credential. */
  credentials?: Promise<CredentialStep>
}

/** `/mcp/<upstream>`. It writes straight to Node's response, which costs far less than a web `Response` does. */
export function mcpDoor(runtime: Runtime, tickets: Tickets, fleet: Fleet): App {
  const { clock, signingKeys } = runtime.current()
  const ownership = new Ownership()
  const memory = {
    capacity: new Capacity(clock),
    ownership,
    placement: new Placement(runtime, fleet, ownership),
    rounds: new Rounds(clock),
    sessionIds: new SessionIds(signingKeys),
    tickets,
  }
  const app: App = new Hono()
  app.on(['GET', 'OPTIONS'], `${METADATA_PATH}/mcp/:upstream`, (c) => {
    const oauth = oauthOf(runtime.current())
    const open = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' }
    return oauth ? c.json(resourceMetadata(oauth, c.req.param('upstream')), 200, open) : c.notFound()
  })
  for (const path of ['/mcp/:upstream', '/mcp/:upstream/'] as const) {
    app.all(path, async (c) => {
      const now = runtime.current()
      const { incoming, outgoing } = c.env
      if (!serveCors(incoming, outgoing, now.config.allowed_origins))
        await enter(now, c.req.param('upstream'), incoming, outgoing, memory)
      return RESPONSE_ALREADY_SENT
    })
  }
  return app
}

/** The path of every MCP request, once the guard has said who is calling. */
async function serve(now: Snapshot, caller: Caller, attempt: McpAttempt, memory: Memory): Promise<void> {
  if (hasNoStream(now, attempt)) return sendJson(attempt.response, 405, '', { allow: 'POST' })
  const request = await readRequest(now, caller, attempt, memory.sessionIds)
  if (request.ended) return answerEnded(request, request.ended, attempt)
  const elsewhere = memory.placement.subjectOf(request)
  const handOver = elsewhere && (() => memory.placement.handedOver(request, elsewhere, attempt.response))
  if (handOver && (await memory.capacity.passOn(request, handOver))) return
  const credentials = request.upstream.needsCredential ? await credentialStep(memory) : undefined
  if (credentials) await credentials.attach(request)
  const { upstream, exchange } = request
  if (!isWaiting(exchange.session) && upstream.connection.transport.checkSession(exchange) === 'unknown')
    throw lostSession()
  const claim = claimOwnership(request, memory.ownership)
  attempt.releases.push(claim.release)
  const asked = await actionOf(request)
  attempt.action = asked.action
  if (request.refusal ?? asked.fault) throw request.refusal ?? asked.fault

  const earlier = memory.rounds.take(request, asked.action)
  if (earlier) attempt.releases.push(earlier.release)
  const action = await attribute(request, asked.action, earlier, memory.tickets)
  attempt.action = action
  attempt.caller = request.caller
  request.exchange.reads = action.kind === 'tool' && action.tool.access === 'read'
  if (credentials && request.attributed) await credentials.identify(request)
  attempt.releases.push(memory.capacity.enter(request))
  if (request.spec?.reach === 'listen') await narrowListen(request)

  const cancels = request.exchange.message?.method === 'notifications/cancelled'
  if (cancels && now.config.approvals.wait > 0) await noteCancellation(request)

  let call = await now.admit(request.caller, action)
  if (call.decision.outcome === 'ask')
    call = await waitForAnswer(request, action, call, { response: attempt.response, claim, credentials })
  const onResult = memory.placement.notingRounds(request, memory.rounds.decided(request, action, call, earlier))
  claim.release()
  if (call.allowed) await forward(request, call, claim, onResult, attempt.response, memory)
  else if (claim.cancelled && attempt.response.headersSent) attempt.response.end()
  else sendDenial(attempt.response, attempt, call.decision)
}

function credentialStep(memory: Memory): Promise<CredentialStep> {
  memory.credentials ??= import('./credentials/attach.ts').then((it) => new it.CredentialStep())
  return memory.credentials
}

async function enter(
  now: Snapshot,
  server: string,
  incoming: IncomingMessage,
  response: ServerResponse,
  memory: Memory,
): Promise<void> {
  const trace = { parent: traceparentOf(incoming.headers.traceparent), arrivedAt: performance.now() }
  const action = { kind: 'request' as const, method: incoming.method, server: server.slice(0, 256), trace }
  // A shutdown waits for this request, and so does a reload that removes its upstream.
  const releases = [now.streams.hold(), now.upstreams.get(server)?.connection.hold()]
  const attempt: McpAttempt = { action, incoming, response, server, idText: 'null', releases }
  const render = (decision: Decision, refusal?: Refusal): void => {
    if (response.headersSent) response.destroy()
    else sendDenial(response, attempt, decision, refusal && withMetadataLink(refusal, oauthOf(now), server))
  }
  try {
    await guard(now, incoming, attempt, (caller) => serve(now, caller, attempt, memory), render)
  } finally {
    for (const release of releases) release?.()
  }
}

/**
 * Some clients ask for a listening stream before they have a session, or though they are stateless. That is no attempt
 * at anything, so it gets MCP's plain "no stream here" (2025-11-25, Transports) and no denial in the log.
 */
function hasNoStream(now: Snapshot, { incoming: { method, headers }, server }: McpAttempt): boolean {
  const upstream = method === 'GET' ? now.upstreams.get(server) : undefined
  if (!upstream) return false
  return isModern(headers, undefined) || (upstream.settings.command !== undefined && !headers['mcp-session-id'])
}

/** Finds the agent behind a host token's call, and gives a later round of a call what the earlier one had. */
async function attribute(
  request: McpRequest,
  action: Action,
  earlier: Round | undefined,
  tickets: Tickets,
): Promise<Action> {
  const { caller, exchange } = request
  if (caller.principal.host && action.kind !== 'list' && action.kind !== 'session') {
    const attributed = earlier
      ? { ...earlier, action }
      : await tickets.redeem(caller.principal, action, exchange.message?.value.params)
    request.caller = caller.as(attributed.principal)
    request.attributed = true
    if (!earlier) return attributed.action
  }
  return earlier?.approved ? { ...action, ...earlier.approved } : action
}

/** Resolves when the request is over, and its answer has left. */
async function forward(
  request: McpRequest,
  call: Call,
  claim: Claim,
  onResult: Awaited['onResult'],
  response: ServerResponse,
  memory: Memory,
): Promise<void> {
  const { exchange, upstream, scope, idText } = request
  const { id, method } = exchange.message ?? {}
  if (method === 'notifications/roots/list_changed' && !upstream.settings.roots) {
    sendJson(response, 202, '')
  } else if (claim.cancelled) {
    // The upstream has had the cancellation and ignored it, so it would run this to the end.
    call.settle({ outcome: 'cancelled' })
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end()
  } else {
    const awaited =
      id !== undefined && method
        ? { id, idText, method, decision: call.decision.id, call: call.answered, onResult }
        : claim.resumed
    const relay = new Relay(request, call, awaited, response, memory)
    if (exchange.verb === 'DELETE') upstream.connection.catalogue.forget(viewOf(exchange))
    if (method === 'notifications/cancelled')
      memory.ownership.cancel(scope, valueAt(exchange.message?.value, 'params', 'requestId'), exchange.agent)
    await relay.over
  }
}
