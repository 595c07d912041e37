import type { Decision } from '../model/decision.ts'
import { type ErrorCode, messageOf, RemitError } from '../model/errors.ts'
import { RefusedError } from './errors.ts'

export interface GatewayOptions {
  /** The gateway's address, such as `http://127.0.0.1:8787`. */
  gateway?: string | URL
  /** Replaces the global `fetch`, for the gateway's routes and beneath an agent's `fetch` and `gatewayFetch`. */
  fetch?: typeof fetch
  /** How long to wait for the gateway. Ten seconds by default. */
  timeoutMs?: number
}

export interface GatewayRequest {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  route: string
  body?: object
  /** A member that the answer must have. Without one, the answer must be a 204. */
  expects?: string
}

const DEFAULT_TIMEOUT_MS = 10_000
/** Node's timers fire at once on anything greater. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1
const CODE_OF_STATUS: Record<number, ErrorCode> = {
  400: 'invalid-usage',
  401: 'invalid-token',
  409: 'conflict',
  413: 'invalid-usage',
}

/** A mistyped `gateway` would otherwise sign offline without a word, and no launch would be refused before it starts. */
export function checkGatewayOptions(options: GatewayOptions): GatewayOptions {
  const { gateway, fetch: _, timeoutMs = DEFAULT_TIMEOUT_MS, ...unknown } = options
  const [key] = Object.keys(unknown)
  if (key) throw new RemitError('invalid-usage', `${key}: unknown option; see docs/sdk.md for those that there are`)
  const address = String(gateway)
  if (gateway !== undefined && !(/^https?:\/\/[^@?#]+$/i.test(address) && URL.canParse(address)))
    throw new RemitError('invalid-usage', 'gateway: expected a URL, such as http://127.0.0.1:8787')
  if (!Number.isInteger(timeoutMs) || timeoutMs < 1 || timeoutMs > MAX_TIMEOUT_MS)
    throw new RemitError('invalid-usage', `timeoutMs: expected a whole number from 1 to ${MAX_TIMEOUT_MS}`)
  return options
}

/** The address of one of the gateway's paths. `purpose` names what needed it, if there is no gateway. */
export function gatewayUrl({ gateway }: GatewayOptions, path: string, purpose = path): string {
  if (gateway) return `${String(gateway).replace(/\/+$/, '')}${path}`
  throw new RemitError('invalid-usage', `${purpose} needs a gateway. Pass its address as the \`gateway\` option.`)
}

/** Whether a URL has the gateway's scheme, host and port, and lies beneath its path. */
export function isAtGateway(options: GatewayOptions, url: string | URL): boolean {
  const [base, other] = [new URL(gatewayUrl(options, '/', 'gatewayFetch')), new URL(url)]
  return other.origin === base.origin && other.pathname.startsWith(base.pathname)
}

/** Calls a `/v1` route, and returns its JSON. Every failure is a `RemitError`. */
export async function askGateway<T>(options: GatewayOptions, token: string, request: GatewayRequest): Promise<T> {
  // A held request is sent again with time to wait in, so that a gateway which is down is still noticed in `timeoutMs`.
  const first = await send(options, token, request, 0)
  const { status, text } = first.wait > 0 ? await send(options, token, request, first.wait) : first
  const answer = parse(text)
  if (request.expects ? status < 300 && answer?.[request.expects] : status === 204) return answer as T
  const { code, message } = Object(answer?.error)
  if (status === 404 && code === 'not-found' && request.method === 'GET') throw new RemitError(code, String(message))
  const decision = answer?.decision
  if (status >= 400 && isDecision(decision)) throw new RefusedError(decision, CODE_OF_STATUS[status])
  throw new RemitError(
    'gateway-unavailable',
    `${options.gateway} answered ${request.route} with HTTP ${status}. Is that a Remit gateway's address?`,
  )
}

async function send(
  { gateway, fetch: transport = fetch, timeoutMs = DEFAULT_TIMEOUT_MS }: GatewayOptions,
  token: string,
  { method, route, body }: GatewayRequest,
  waitSeconds: number,
): Promise<{ status: number; text: string; wait: number }> {
  const url = gatewayUrl({ gateway }, route, `${method} ${route}`)
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    prefer: `wait=${waitSeconds}`,
  }
  const init = { method, headers, body: body && jsonOf(body), redirect: 'error' as const }
  const signal = AbortSignal.timeout(Math.min(timeoutMs + waitSeconds * 1000, MAX_TIMEOUT_MS))
  try {
    const response = await transport(url, { ...init, signal })
    const wait = Math.ceil(Number(response.headers.get('remit-wait')))
    return { status: response.status, text: await response.text(), wait }
  } catch (cause) {
    const why = signal.aborted
      ? `no answer in ${timeoutMs} ms`
      : messageOf((cause instanceof Error && cause.cause) || cause)
    throw new RemitError('gateway-unavailable', `Cannot reach the gateway at ${gateway}: ${why}`, { cause })
  }
}

function jsonOf(body: object): string {
  try {
    return JSON.stringify(body)
  } catch (cause) {
    throw new RemitError('invalid-usage', `Only JSON can be sent to the gateway: ${messageOf(cause)}`, { cause })
  }
}

function parse(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

function isDecision(value: unknown): value is Decision {
  return Array.isArray(Object(value).reasons)
}
