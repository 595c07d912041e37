import type { IncomingMessage, ServerResponse } from 'node:http'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { Hono } from 'hono'
import type { Authorizer, Ruling } from '../../decide/authorizer.ts'
import { faultReason } from '../../decide/faults.ts'
import type { App } from '../../http/listener.ts'
import { Refusal } from '../../http/refusal.ts'
import { valueAt } from '../../json/value.ts'
import type { Action } from '../../model/action.ts'
import { messageOf } from '../../model/errors.ts'
import type { Clock } from '../../model/runtime.ts'
import type { Hosts } from '../hooks/index.ts'
import { actionOf } from './action.ts'
import { type Call, viewOf } from './call.ts'
import { Capacity, type CapacitySettings } from './capacity.ts'
import { type Claim, claimOwnership } from './check-ownership.ts'
import { serveCors } from './cross-origin.ts'
import { type IntakeParts, type Progress, readCall } from './intake.ts'
import type { Awaited } from './ownership.ts'
import { Relay, type RelayParts } from './relay.ts'
import { sendDenial, sendJson } from './render.ts'
import { METADATA_PATH, type OAuthSettings, resourceMetadata, withMetadataLink } from './resource-metadata.ts'
import { type Round, Rounds } from './rounds.ts'
import { narrowListen } from './subscriptions.ts'

export interface DoorParts extends IntakeParts, RelayParts {
  authorizer: Authorizer
  attribute: Hosts['attribute']
  settings: { oauth?: OAuthSettings }
  limits: IntakeParts['limits'] & RelayParts['limits'] & CapacitySettings
  clock: Clock
}

type Parts = DoorParts & { capacity: Capacity; rounds: Rounds }

/** `/mcp/<upstream>`. It writes straight to Node's response, which costs far less than a web `Response` does. */
export function mcpDoor(given: DoorParts): App {
  const parts = { ...given, capacity: new Capacity(given.limits, given.clock), rounds: new Rounds(given.clock) }
  const { oauth } = parts.settings
  const app: App = new Hono()
  if (oauth) {
    const open = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' }
    app.on(['GET', 'OPTIONS'], `${METADATA_PATH}/mcp/:upstream`, (c) =>
      c.json(resourceMetadata(oauth, c.req.param('upstream')), 200, open),
    )
  }
  for (const path of ['/mcp/:upstream', '/mcp/:upstream/'] as const) {
    app.all(path, async (c) => {
      const { incoming, outgoing } = c.env
      if (!serveCors(incoming, outgoing, parts.origins.allowed_origins))
        await serve(incoming, outgoing, c.req.param('upstream'), parts)
      return RESPONSE_ALREADY_SENT
    })
  }
  return app
}

async function serve(request: IncomingMessage, response: ServerResponse, name: string, parts: Parts): Promise<void> {
  const progress: Progress = { idText: 'null' }
  const letGo = parts.streams.hold()
  let claim: Claim | undefined
  let leave: (() => void) | undefined
  let action: Action | undefined
  try {
    const call = await readCall(request, name, progress, parts)
    claim = claimOwnership(call, parts.ownership)
    const asked = await actionOf(call)
    action = asked.action
    if (asked.fault) throw asked.fault
    const earlier = parts.rounds.take(call, action)
    action = await attribute(call, action, earlier, parts)
    progress.principal = call.principal
    leave = parts.capacity.enter(call)
    const { message } = call.exchange
    if (call.spec?.reach === 'listen' && message)
      call.exchange.message = await narrowListen(call, message, parts.authorizer)
    const ruling = await parts.authorizer.decide(call.principal, action)
    const onResult = parts.rounds.decided(call, action, ruling.decision, earlier)
    claim.release()
    if (ruling.decision.outcome === 'allow') await forward(call, ruling, claim, onResult, response, parts)
    else sendDenial(response, progress, ruling.decision)
  } catch (error) {
    const refusal = error instanceof Refusal ? withMetadataLink(error, parts.settings.oauth, name) : undefined
    if (!refusal) parts.log.error({ error: messageOf(error) }, 'the MCP door failed')
    const { principal, method = request.method, traceId } = progress
    const known = action ?? { kind: 'request', method, server: name.slice(0, 256), traceId }
    const decision = parts.authorizer.refuse(principal, known, refusal?.reason ?? faultReason(error))
    if (response.headersSent) response.destroy()
    else sendDenial(response, progress, decision, refusal)
  } finally {
    claim?.release()
    leave?.()
    letGo()
  }
}

/** Finds the agent behind a host token's call, and gives a later round of a call what the earlier one had. */
async function attribute(call: Call, action: Action, earlier: Round | undefined, parts: DoorParts): Promise<Action> {
  if (call.principal.host && action.kind !== 'list' && action.kind !== 'session') {
    const attributed = earlier
      ? { ...earlier, action }
      : await parts.attribute(call.principal, action, call.exchange.message?.value.params)
    call.principal = attributed.principal
    call.attributed = true
    if (!earlier) return attributed.action
  }
  return earlier?.approved ? { ...action, ...earlier.approved } : action
}

/** Resolves when the request is over, and its answer has left. */
async function forward(
  call: Call,
  ruling: Ruling,
  claim: Claim,
  onResult: Awaited['onResult'],
  response: ServerResponse,
  parts: DoorParts,
): Promise<void> {
  const { exchange, scope, idText } = call
  const { id, method } = exchange.message ?? {}
  if (method === 'notifications/roots/list_changed' && !call.upstream.settings.roots) {
    sendJson(response, 202, '')
  } else if (claim.cancelled) {
    // The upstream has had the cancellation and ignored it, so it would run this to the end.
    parts.decisionLog.tryWrite({ outcome_of: ruling.decision.id, outcome: 'cancelled', duration_ms: 0 })
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end()
  } else {
    const awaited =
      id !== undefined && method ? { id, idText, method, decision: ruling.decision.id, onResult } : claim.resumed
    const relay = new Relay(call, ruling, awaited, response, parts)
    if (exchange.verb === 'DELETE') call.upstream.catalogue.forget(viewOf(exchange))
    if (method === 'notifications/cancelled')
      parts.ownership.cancel(scope, valueAt(exchange.message?.value, 'params', 'requestId'), exchange.agent)
    await relay.over
  }
}
