import type { IncomingMessage } from 'node:http'
import type { Authenticator } from '../caller/authenticator.ts'
import type { Principal } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import { Refusal } from './refusal.ts'

export interface OriginSettings {
  allowed_origins: readonly string[]
  /** Absent means any. Loopback names are always allowed. */
  allowed_hosts?: readonly string[]
}

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i
const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}/

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host) || host === '::1'
}

/** Keeps out web pages, which a DNS rebinding would otherwise let reach a local gateway. */
export function checkOrigin({ headers }: IncomingMessage, { allowed_origins, allowed_hosts }: OriginSettings): void {
  const { host = '', origin } = headers
  if (allowed_hosts && !isLoopback(host) && !allowed_hosts.includes(host.toLowerCase().replace(/:\d+$/, ''))) {
    throw new Refusal(403, 'origin-not-allowed', 'This Host header is not allowed. List the name under allowed_hosts.')
  }
  if (origin !== undefined && !isLoopback(origin.replace(/^https?:\/\//, '')) && !allowed_origins.includes(origin)) {
    throw new Refusal(403, 'origin-not-allowed', 'This Origin is not allowed. List it under allowed_origins.')
  }
}

export function bearerOf({ headers: { authorization = '' } }: IncomingMessage): string | undefined {
  return /^bearer /i.test(authorization) ? authorization.slice(7).trim() : undefined
}

/** Throws a `Refusal` with status 401. */
export async function authenticate(request: IncomingMessage, authenticator: Authenticator): Promise<Principal> {
  const token = bearerOf(request)
  if (!token) throw unauthorized('Send a delegation token, as Authorization: Bearer <token>.', 'Bearer realm="remit"')
  try {
    return await authenticator.authenticate(token)
  } catch (error) {
    if (!(error instanceof RemitError)) throw error
    // A message may quote the token's claims, and a header takes only plain ASCII.
    const description = error.message.replace(/[^ !#-[\]-~]/g, "'").slice(0, 200)
    throw unauthorized(error.message, `Bearer error="invalid_token", error_description="${description}"`)
  }
}

/** From W3C trace context. */
export function traceIdOf(traceparent: unknown): string | undefined {
  return typeof traceparent === 'string' ? TRACEPARENT.exec(traceparent)?.[1] : undefined
}

function unauthorized(message: string, challenge: string): Refusal {
  return new Refusal(401, 'invalid-token', message, { headers: { 'www-authenticate': challenge } })
}
