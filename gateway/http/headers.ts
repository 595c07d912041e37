import type { IncomingMessage } from 'node:http'
import { Refusal } from './refusal.ts'

export interface OriginSettings {
  allowed_origins: readonly string[]
  /** Absent means any. Loopback names are always allowed. */
  allowed_hosts?: readonly string[]
}

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i
const TRACEPARENT = /^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}/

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

/** A W3C `traceparent`, if it is one. */
export function traceparentOf(traceparent: unknown): string | undefined {
  return typeof traceparent === 'string' ? TRACEPARENT.exec(traceparent)?.[0] : undefined
}
