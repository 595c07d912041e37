// What an HTTP upstream's refusal means, in words that say what was seen.
import type { IncomingHttpHeaders } from 'node:http'
import { tryParse, valueAt } from '../json/value.ts'
import { codeOf, messageOf } from '../model/errors.ts'
import { describeStatus } from '../outbound/transfer.ts'
import type { Exchange } from './transport.ts'

export interface Fault {
  /** It follows the upstream's name in a sentence. */
  why: string
  /** The answer is kept from the client, which would take it for its own business and go off to log in. */
  withheld: boolean
  /** It concerns the upstream as a whole, and not only this request. */
  failing: boolean
}

type Mask = (text: string) => string

/** Of an error's body, this much is searched for its reason. */
const REASON_BYTES = 16 * 1024
const MAX_REASON = 300
const REASON_AT = [['error', 'message'], ['error_description'], ['message'], ['msg'], ['detail'], ['error'], ['title']]
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/
const ABOUT_ONE_THING = new Set(['tools/call', 'resources/read', 'resources/subscribe', 'prompts/get'])

/** Explains an answer with a status of 300 or more. */
export function faultOf(
  { verb, session, message }: Exchange,
  answer: { url: string; status: number; headers: IncomingHttpHeaders; body: string; anonymous: boolean },
  mask: Mask,
): Fault {
  const { url, status, headers, body, anonymous } = answer
  // GET and DELETE are optional, and servers that lack them say so in many ways.
  const unsupported = verb !== 'POST' && (status < 400 || status === 500 || status === 501)
  if (status < 400) {
    const why = `redirects (${mask(describeStatus(status, headers, url))}), so its url must be the final address`
    return { why, withheld: true, failing: !unsupported }
  }
  const challenge = String(headers['www-authenticate'] ?? '')
  const reason = reasonIn(body, mask) || reasonIn(parameter(challenge, 'error_description') ?? '', mask)
  if (parameter(challenge, 'error') === 'insufficient_scope') {
    const scope = reasonIn(parameter(challenge, 'scope') ?? '', mask)
    const why = `needs a further scope that the gateway's credential lacks${scope} (HTTP ${status}, insufficient_scope)${reason}`
    return { why, withheld: true, failing: message?.method === 'initialize' }
  }
  if (status === 407)
    return { why: `is behind a proxy that wants a password (HTTP 407)${reason}`, withheld: true, failing: true }
  if (status === 401 && anonymous)
    return { why: `wants a credential (HTTP 401)${reason}; set its headers or auth`, withheld: true, failing: true }
  if (status === 401 || status === 403) {
    const specific = status === 403 && (verb !== 'POST' || ABOUT_ONE_THING.has(message?.method ?? ''))
    const what = specific ? 'forbade this request' : "refused the gateway's credential"
    return { why: `${what} (HTTP ${status})${reason}`, withheld: true, failing: !specific }
  }
  // A JSON-RPC error, or talk of a session, shows an MCP server at work. Otherwise a first request never reached one.
  const byServer = valueAt(tryParse(body), 'jsonrpc') !== undefined || /session/i.test(reason)
  const first = verb === 'POST' && session === undefined && !byServer
  const noRoute = first && (status === 404 || status === 405 || status === 410)
  const failing =
    status >= 500 || status === 421 || noRoute || (first && message?.method === 'initialize' && status !== 429)
  const advice = noRoute ? '; its url must be a Streamable HTTP endpoint, and not an HTTP+SSE one' : ''
  return { why: `answered HTTP ${status}${reason}${advice}`, withheld: false, failing: failing && !unsupported }
}

/** What a body gives as its reason, masked and on one line, after a colon. Empty if it gives none. */
export function reasonIn(body: string, mask: Mask): string {
  const start = body.slice(0, REASON_BYTES)
  const text =
    statedReason(start) ??
    /<title>([^<]+)/i.exec(start)?.[1] ??
    (/^\s*</.test(start) ? start.replace(/<[^<>]*>/g, ' ') : start)
  const line = mask(text)
    .replace(/[\s\p{C}]+/gu, ' ')
    .trim()
    .replace(/\.$/, '')
  return line && `: ${line.length > MAX_REASON ? `${line.slice(0, MAX_REASON).toWellFormed()}…` : line}`
}

/** The reason in a JSON error, where APIs commonly put it. */
export function statedReason(body: string): string | undefined {
  const value = tryParse(body.slice(0, REASON_BYTES))
  return REASON_AT.map((path) => valueAt(value, ...path)).find((it) => typeof it === 'string')
}

/** One parameter of a WWW-Authenticate challenge (RFC 9110, 11.2). */
function parameter(challenge: string, name: string): string | undefined {
  const [, quoted, bare] = new RegExp(`(?:^|[\\s,])${name}=(?:"([^"]*)"|([^\\s,]*))`, 'i').exec(challenge) ?? []
  return quoted ?? bare
}

/** For a request that got no whole answer. An agent is told `brief`, which names no address, and the operator `full`. */
export function connectionFault(error: Error, sent: boolean): { brief: string; full: string } {
  const code = codeOf(error) ?? error.name
  const what = /^(Z_|ERR__ERROR_)/.test(code)
    ? 'sent an answer that cannot be decompressed'
    : sent
      ? 'broke the connection'
      : 'cannot be reached'
  const advice = UNTRUSTED.test(code) ? '; name the CA that signed it as its ca_file' : ''
  const byProxy = /proxy/i.test(error.message)
  return {
    brief: `${what} (${byProxy ? error.message : code})`,
    full: `${what}: ${messageOf(error)}${advice}`,
  }
}
