import { hash } from 'node:crypto'
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http'
import { textAt } from '../../json/text.ts'
import { isObject, valueAt } from '../../json/value.ts'
import { agentPath, type Principal } from '../../model/chain.ts'
import { OWN_CAPABILITIES, type View } from '../../upstream/client.ts'
import type { Upstream } from '../../upstream/connection.ts'
import { type Exchange, META_CAPABILITIES, QUICK_TIMEOUT_MS } from '../../upstream/upstream.ts'
import type { MethodSpec } from './methods.ts'

/** An authenticated, well-formed request to an upstream, which has not yet been decided. */
export interface Call {
  principal: Principal
  /** The token is a host's, and `principal` is now the agent for which a hook vouched. */
  attributed?: boolean
  upstream: Upstream
  request: IncomingMessage
  exchange: Exchange
  /** Absent for GET, DELETE and a response. */
  spec?: MethodSpec
  /** The request's id as JSON text. */
  idText: string
  /** Names the upstream and session, within which request and event ids are unique. */
  scope: string
  traceId?: string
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

const identities = new WeakMap<Principal, Pick<Exchange, 'user' | 'agent'>>()

/** Keys for the run's user and for the agent, which a fresh token does not change. */
export function identityOf(principal: Principal): Pick<Exchange, 'user' | 'agent'> {
  let identity = identities.get(principal)
  if (!identity) {
    const { issuer, user, run, chain } = principal
    const key = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts), 'base64url').slice(0, 22)
    identity = { user: key(issuer, user), agent: key(issuer, user, run, agentPath(chain)) }
    identities.set(principal, identity)
  }
  return identity
}

/** Whose tools a call sees. */
export function viewOf({ modern, session, headers, message }: Exchange): View {
  const declared = modern ? valueAt(message?.value, ...CAPABILITIES) : undefined
  // Most clients declare nothing that the gateway's own client does not, and so share one view.
  const unusual = isObject(declared) && Object.keys(declared).some((key) => !Object.hasOwn(OWN_CAPABILITIES, key))
  const capabilities = unusual && message ? textAt(message.text, CAPABILITIES) : undefined
  return { modern, session, version: headers['mcp-protocol-version'], capabilities }
}

/** How long the upstream may stay silent. */
export function timeoutMs({ upstream, exchange, spec }: Call): number {
  const own = Math.min(upstream.settings.timeout * 1000, 2 ** 31 - 1)
  // `initialize` may have to wait for a server to be downloaded and started, however quick its calls are.
  if (exchange.message?.method === 'initialize' && upstream.settings.command) return QUICK_TIMEOUT_MS
  // Some servers hold back the headers of a listening stream until its first event.
  const runs = exchange.verb === 'GET' || (spec && !['list', 'session', 'listen'].includes(spec.reach))
  return runs ? own : Math.min(own, QUICK_TIMEOUT_MS)
}
