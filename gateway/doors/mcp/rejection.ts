import { replaceAt } from '../../json/text.ts'
import { isObject, tryParse, valueAt } from '../../json/value.ts'
import { meansLostSession } from '../../upstream/client.ts'
import type { Head } from '../../upstream/transport.ts'
import type { Awaited } from './ownership.ts'
import { errorText, lostSession, REFUSED, UPSTREAM_FAILED } from './render.ts'
import type { McpRequest } from './request.ts'

export interface Rejection {
  status: number
  data: string
  /** Set when the gateway had to write the error itself. */
  failure?: string
}

/** What a client gets when the upstream answers with an HTTP error: its status, and its body if that is a JSON-RPC error. */
export function rejectionOf(
  request: McpRequest,
  awaited: Awaited | undefined,
  { status, why = `answered HTTP ${status}` }: Pick<Head, 'status' | 'why'>,
  body: string,
): Rejection {
  const idText = awaited?.idText ?? 'null'
  const value = tryParse(body)
  const lost = request.exchange.session !== undefined && meansLostSession(status, body)
  const isError = isObject(valueAt(value, 'error')) && valueAt(value, 'result') === undefined
  if (isError && valueAt(value, 'jsonrpc') === '2.0' && (!lost || status === 404)) {
    return { status, data: valueAt(value, 'id') === (awaited?.id ?? null) ? body : replaceAt(body, ['id'], idText) }
  }
  if (lost) return { status: 404, data: errorText(idText, REFUSED, lostSession().message) }
  const failure = `Upstream ${request.upstream.name} ${why}.${status < 500 ? '' : mayHaveRun(awaited)}`
  return {
    status: status < 500 ? status : failureStatus(awaited),
    data: errorText(idText, UPSTREAM_FAILED, failure),
    failure,
  }
}

/** SDK clients pass an error on with its id only under status 200. */
export function failureStatus(awaited: Awaited | undefined): number {
  return awaited ? 200 : 502
}

export function mayHaveRun(awaited: Awaited | undefined, untouched = false): string {
  if (awaited?.method !== 'tools/call') return ''
  return untouched ? ' Nothing was done.' : ' The call was not repeated, and may have taken effect.'
}
