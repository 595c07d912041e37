import type { IncomingMessage } from 'node:http'
import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import type { DecisionLog } from '../../audit/decision-log.ts'
import type { Authenticator } from '../../caller/authenticator.ts'
import type { Authorizer } from '../../decide/authorizer.ts'
import { faultReason } from '../../decide/faults.ts'
import type { HostSettings } from '../../hosts/tools.ts'
import type { BodyLimits } from '../../http/body.ts'
import { authenticate, checkOrigin, type OriginSettings, traceIdOf } from '../../http/caller.ts'
import { Refusal } from '../../http/refusal.ts'
import type { Origin } from '../../model/action.ts'
import type { Principal } from '../../model/chain.ts'
import type { Decision } from '../../model/decision.ts'
import { messageOf } from '../../model/errors.ts'
import type { Clock, Logger } from '../../model/runtime.ts'
import type { RunEvents } from '../../runs/events.ts'
import type { Runs } from '../../runs/runs.ts'
import type { SigningKey } from '../../token/keys.ts'

export interface ApiParts {
  authenticator: Authenticator
  authorizer: Authorizer
  decisionLog: DecisionLog
  runs: Runs
  events: RunEvents
  signingKey: SigningKey
  audience: string
  hosts: HostSettings
  upstreamNames: ReadonlySet<string>
  origins: OriginSettings
  limits: BodyLimits
  clock: Clock
  log: Logger
}

export interface ApiRequest {
  principal: Principal
  request: IncomingMessage
  origin: Origin
  params: Record<string, string>
}

export type ApiHandler = (request: ApiRequest, parts: ApiParts) => Promise<Response>

const STATUS_OF_RULE = new Map([['agent-conflict', 409]])

/** Authenticates, runs the handler, and logs whatever refuses the request before a decision does. */
export function route(
  handler: ApiHandler,
  parts: ApiParts,
): (c: Context<{ Bindings: HttpBindings }>) => Promise<Response> {
  return async (c) => {
    const request = c.env.incoming
    const origin = {
      method: `${request.method} ${c.req.path.slice(0, 300)}`,
      traceId: traceIdOf(request.headers.traceparent),
    }
    let principal: Principal | undefined
    try {
      checkOrigin(request, parts.origins)
      principal = await authenticate(request, parts.authenticator)
      if (principal.host)
        throw new Refusal(403, 'unattributed-call', 'A host token works only through hooks, not on /v1.')
      return await handler({ principal, request, origin, params: c.req.param() }, parts)
    } catch (error) {
      const refusal = error instanceof Refusal ? error : undefined
      if (!refusal) parts.log.error({ error: messageOf(error) }, 'a /v1 route failed')
      const decision = parts.authorizer.refuse(
        principal,
        { kind: 'request', ...origin },
        refusal?.reason ?? faultReason(error),
      )
      return Response.json({ decision }, { status: refusal?.status ?? 503, headers: refusal?.details.headers })
    }
  }
}

export function refused(decision: Decision): Response {
  return Response.json({ decision }, { status: STATUS_OF_RULE.get(decision.reasons[0]?.rule ?? '') ?? 403 })
}
