import type { IncomingHttpHeaders, IncomingMessage } from 'node:http'
import type { Caller } from '../../caller/caller.ts'
import type { Refusal } from '../../http/refusal.ts'
import { textAt } from '../../json/text.ts'
import { isObject, valueAt } from '../../json/value.ts'
import type { Trace } from '../../model/action.ts'
import type { Reason } from '../../model/decision.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { OWN_CAPABILITIES, type View } from '../../upstream/client.ts'
import { type Exchange, META_CAPABILITIES, silenceLimitMs } from '../../upstream/transport.ts'
import type { Upstream } from '../../upstream/upstream.ts'
import type { MethodSpec } from './methods.ts'

/** An authenticated, well-formed request to an upstream, which has not yet been decided. */
export interface McpRequest {
  now: Snapshot
  caller: Caller
  /** The token is a host's, and `caller` is now the agent for which a hook vouched. */
  attributed?: boolean
  /** Why the caller's delegation is over. It is looked up only for a request that might open a session or start a process. */
  ended?: Reason
  upstream: Upstream
  incoming: IncomingMessage
  exchange: Exchange
  /** Absent for GET, DELETE and a response. */
  spec?: MethodSpec
  /** The request's id as JSON text. */
  idText: string
  /** Names the upstream and session, within which request and event ids are unique. */
  scope: string
  trace?: Trace
  /** Set once it is known that the upstream has no credential to be sent. */
  refusal?: Refusal
}

const CAPABILITIES = ['params', '_meta', META_CAPABILITIES]
const ALWAYS_FORWARDED = ['accept', 'mcp-protocol-version', 'traceparent', 'tracestate']

/** An allowlist, so the caller's token, cookies and Host never reach the upstream. */
export function forwardedHeaders(headers: IncomingHttpHeaders, modern: boolean): Record<string, string> {
  // Only stateless requests have their mirrored headers checked against the body.
  const mirrored = modern ? Object.keys(headers).filter((name) => /^mcp-(method$|name$|param-)/.test(name)) : []
  const forwarded: Record<string, string> = {}
  for (const name of [...ALWAYS_FORWARDED, ...mirrored]) {
    const value = headers[name]
    if (typeof value === 'string') forwarded[name] = value
  }
  return forwarded
}

/** Whose tools a call sees. */
export function viewOf({ modern, session, headers, message, user, credential }: Exchange): View {
  const declared = modern ? valueAt(message?.value, ...CAPABILITIES) : undefined
  // Most clients declare nothing that the gateway's own client does not, and so share one view.
  const unusual = isObject(declared) && Object.keys(declared).some((key) => !Object.hasOwn(OWN_CAPABILITIES, key))
  const capabilities = unusual && message ? textAt(message.text, CAPABILITIES) : undefined
  return {
    modern,
    session,
    version: headers['mcp-protocol-version'],
    capabilities,
    onBehalfOf: session && user,
    credential,
    stringIds: typeof message?.id === 'string',
  }
}

/** How long the upstream may stay silent. */
export function timeoutMs({ upstream, exchange, spec }: McpRequest): number {
  // Some servers hold back the headers of a listening stream until its first event.
  const runs = exchange.verb === 'GET' || (spec !== undefined && !['list', 'session', 'listen'].includes(spec.reach))
  return silenceLimitMs(upstream.settings, exchange.message?.method, runs)
}
