import type { IncomingMessage } from 'node:http'
import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import type { Caller } from '../../caller/caller.ts'
import { traceparentOf } from '../../http/headers.ts'
import { Refusal } from '../../http/refusal.ts'
import type { Origin } from '../../model/action.ts'
import type { Decision } from '../../model/decision.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { guard } from '../guard.ts'

export interface ApiRequest {
  now: Snapshot
  caller: Caller
  incoming: IncomingMessage
  origin: Origin
  params: Record<string, string>
}

export type ApiHandler = (request: ApiRequest) => Promise<Response>

const STATUS_OF_RULE = new Map([['agent-conflict', 409]])

/** Puts a handler behind the guard. */
export function route(
  handler: ApiHandler,
  runtime: Runtime,
): (c: Context<{ Bindings: HttpBindings }>) => Promise<Response> {
  return (c) => {
    const now = runtime.current()
    const { incoming } = c.env
    const origin = {
      method: `${incoming.method} ${c.req.path.slice(0, 300)}`,
      trace: { parent: traceparentOf(incoming.headers.traceparent), arrivedAt: performance.now() },
    }
    const serve = (caller: Caller): Promise<Response> => {
      if (caller.principal.host)
        throw new Refusal(403, 'unattributed-call', 'A host token works only through hooks, not on /v1.')
      return handler({ now, caller, incoming, origin, params: c.req.param() })
    }
    return guard(now, incoming, { action: { kind: 'request', ...origin } }, serve, (decision, refusal) =>
      Response.json({ decision }, { status: refusal?.status ?? 503, headers: refusal?.details.headers }),
    )
  }
}

export function refused(decision: Decision, headers?: Record<string, string>): Response {
  return Response.json({ decision }, { status: STATUS_OF_RULE.get(decision.reasons[0]?.rule ?? '') ?? 403, headers })
}
