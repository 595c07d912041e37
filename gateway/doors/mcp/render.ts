import type { OutgoingHttpHeaders, ServerResponse } from 'node:http'
import { Refusal, type RefusalDetails } from '../../http/refusal.ts'
import { type Decision, explain, type Reason } from '../../model/decision.ts'
import { formatEvent } from '../../upstream/sse.ts'

/** Outside the range that JSON-RPC and MCP reserve. */
export const REFUSED = -31403
export const UPSTREAM_FAILED = -31502
/** 2025-11-25, Elicitation. */
const URL_ELICITATION_REQUIRED = -32042
/** The key of the gateway's own question in `inputRequests`. */
export const CONNECT_REQUEST = 'remit-connect'

/** As much as is known of the request that is being answered. */
export interface Asked {
  /** As JSON text: `null` when there is no request id to answer. */
  idText: string
  method?: string
  modern?: boolean
}

export function lostSession(): Refusal {
  return new Refusal(
    404,
    'unknown-session',
    'This session has ended, or is not yours. Start a new one with initialize.',
  )
}

export function errorText(idText: string, code: number, message: string, data?: unknown): string {
  return `{"jsonrpc":"2.0","id":${idText},"error":${JSON.stringify({ code, message, data })}}`
}

/** A refused tool call is a result, so that the reason reaches the model. Any other refusal is an error. */
export function sendDenial(response: ServerResponse, asked: Asked, decision: Decision, refusal?: Refusal): void {
  const { code, data = decision, headers, elicitation } = refusal?.details ?? {}
  if (elicitation) return void sendJson(response, 200, elicitationText(asked, decision, elicitation))
  const wanted = refusal?.status ?? 200
  // With no id to answer, only the HTTP status can say no.
  const status = wanted === 200 && asked.idText === 'null' ? 403 : wanted
  if (status !== 200 || code !== undefined || asked.method !== 'tools/call') {
    sendJson(response, status, errorText(asked.idText, code ?? REFUSED, explain(decision), data), headers)
    return
  }
  sendJson(response, 200, toolErrorText(asked, explain(decision), decision), headers)
}

/** What takes the place of an answer that screening withholds. `failed` says that the answer was an error. */
export function withheldText(asked: Asked, id: string, reasons: Reason[], failed: boolean): string {
  const decision: Decision = { id, outcome: 'deny', reasons, warnings: [] }
  const effect = failed ? 'The call ran and ended in an error, so it may have taken effect' : 'The call did take effect'
  const text = `${explain(decision)} ${effect}, and only its result is withheld. Do not repeat it.`
  return asked.method === 'tools/call'
    ? toolErrorText(asked, text, decision)
    : errorText(asked.idText, REFUSED, text, decision)
}

function toolErrorText({ idText, modern }: Asked, text: string, decision: Decision): string {
  // Never `structuredContent`: clients check that against the tool's output schema, and then drop the text.
  const result = {
    resultType: modern ? 'complete' : undefined,
    content: [{ type: 'text', text }],
    isError: true,
    _meta: { 'remit/decision': decision },
  }
  return `{"jsonrpc":"2.0","id":${idText},"result":${JSON.stringify(result)}}`
}

/** A session-based client is sent an error, and a stateless one a result that asks for input. */
function elicitationText(
  { idText, modern }: Asked,
  decision: Decision,
  { elicitationId, ...link }: NonNullable<RefusalDetails['elicitation']>,
): string {
  const params = { mode: 'url', ...link }
  if (!modern)
    return errorText(idText, URL_ELICITATION_REQUIRED, explain(decision), {
      ...decision,
      elicitations: [{ ...params, elicitationId }],
    })
  const inputRequests = { [CONNECT_REQUEST]: { method: 'elicitation/create', params } }
  const result = { resultType: 'input_required', inputRequests, _meta: { 'remit/decision': decision } }
  return `{"jsonrpc":"2.0","id":${idText},"result":${JSON.stringify(result)}}`
}

export function sendJson(
  response: ServerResponse,
  status: number,
  body: string,
  headers?: Record<string, string>,
): void {
  // A request that waited for a person has been answered with a stream already.
  if (response.headersSent) return void response.end(formatEvent({ event: 'message', data: body }))
  const head: OutgoingHttpHeaders = Object.assign({}, headers)
  if (body) head['content-type'] = 'application/json'
  head['content-length'] = Buffer.byteLength(body)
  response.writeHead(status, head).end(body)
}
