// What MCP 2026-07-28 asks of whoever reads the body: its envelope is whole, and the headers that mirror it agree.
import type { IncomingHttpHeaders } from 'node:http'
import { Refusal } from '../../http/refusal.ts'
import { isObject, valueAt } from '../../json/value.ts'
import { META_CAPABILITIES, META_VERSION, type Message, MODERN_REVISION } from '../../upstream/transport.ts'
import type { MethodSpec } from './methods.ts'

const WRAPPED = /^=\?base64\?(.*)\?=$/s
const BASE64 = /^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/

export function isModern(headers: IncomingHttpHeaders, message: { value: unknown } | undefined): boolean {
  if (valueAt(message?.value, 'params', '_meta', META_VERSION) !== undefined) return true
  const version = String(headers['mcp-protocol-version'])
  return /^\d{4}-\d\d-\d\d$/.test(version) && version >= MODERN_REVISION
}

export function checkEnvelope(headers: IncomingHttpHeaders, message: Message, spec: MethodSpec | undefined): void {
  // A notification needs no envelope, but an upstream must not be told that it is something else.
  if (message.id === undefined) {
    if ((headers['mcp-method'] ?? message.method) !== message.method) throw mismatch('Mcp-Method')
    return
  }
  const meta = valueAt(message.value, 'params', '_meta')
  const version = valueAt(meta, META_VERSION)
  if (typeof version !== 'string' || !isObject(valueAt(meta, META_CAPABILITIES))) {
    const missing = `params._meta needs "${META_VERSION}" and "${META_CAPABILITIES}".`
    throw new Refusal(400, 'invalid-request', missing, { code: -32602 })
  }
  if (headers['mcp-protocol-version'] !== version) throw mismatch('MCP-Protocol-Version')
  if (headers['mcp-method'] !== message.method) throw mismatch('Mcp-Method')
  const name = spec?.named && valueAt(message.value, 'params', spec.named)
  if (typeof name === 'string' && unwrap(headers['mcp-name']) !== name) throw mismatch('Mcp-Name')
}

/** An upstream may route on these headers, so they must say what the policy saw in the body. */
export function checkParamHeaders(headers: IncomingHttpHeaders, schema: unknown, value: unknown): void {
  const properties = valueAt(schema, 'properties')
  for (const [key, property] of isObject(properties) ? Object.entries(properties) : []) {
    const name = valueAt(property, 'x-mcp-header')
    const argument = valueAt(value, key)
    if (typeof name === 'string' && !mirrors(headers[`mcp-param-${name.toLowerCase()}`], argument)) {
      throw mismatch(`Mcp-Param-${name}`)
    }
    checkParamHeaders(headers, property, argument)
  }
}

function mirrors(header: string | string[] | undefined, argument: unknown): boolean {
  if (argument === undefined || argument === null) return header === undefined
  const text = unwrap(header)
  if (typeof argument === 'number')
    return text !== undefined && /^-?\d+(\.\d+)?$/.test(text) && Number(text) === argument
  return typeof argument !== 'object' && text === String(argument)
}

function unwrap(header: string | string[] | undefined): string | undefined {
  if (typeof header !== 'string') return undefined
  const encoded = WRAPPED.exec(header)?.[1]
  if (encoded === undefined) return header
  return BASE64.test(encoded) ? Buffer.from(encoded, 'base64').toString() : undefined
}

function mismatch(header: string): Refusal {
  return new Refusal(400, 'invalid-request', `The ${header} header is missing or differs from the body.`, {
    code: -32020,
  })
}
