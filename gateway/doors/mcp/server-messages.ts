import type { Call } from '../../decide/call.ts'
import { replaceAt } from '../../json/text.ts'
import { type JsonObject, valueAt } from '../../json/value.ts'
import { type Message, messageOfValue, type RequestId, tell } from '../../upstream/transport.ts'
import type { Awaited, Ownership } from './ownership.ts'
import { type McpRequest, viewOf } from './request.ts'

/** Takes note of a request or notification from the upstream, and says whether this caller gets it. */
export function passesToClient(request: McpRequest, call: Call, ownership: Ownership, value: JsonObject): boolean {
  const { upstream, exchange, scope } = request
  const { method, id } = value
  if (typeof method !== 'string') return false
  if (id !== undefined && id !== null) {
    const withheld = method === 'roots/list' ? !upstream.settings.roots : method.startsWith('tasks/')
    const error = { code: -32601, message: 'The client does not offer this.' }
    if (withheld) tellUpstream(request, messageOfValue({ id: id as RequestId, error }))
    else ownership.noteQuestion(scope, id, exchange.agent)
    return !withheld
  }
  if (method === 'notifications/tools/list_changed') upstream.connection.catalogue.forget(viewOf(exchange))
  if (method !== 'notifications/resources/updated') return true
  // In a shared session it may be another agent's subscription.
  const uri = String(valueAt(value, 'params', 'uri'))
  return call.visible([{ kind: 'resource', server: upstream.name, uri }])[0] === true
}

/** Tells a session-based upstream to stop working on a request. A stateless one learns that from the disconnect. */
export function cancelUpstream(request: McpRequest, awaited: Awaited | undefined): void {
  if (!awaited || request.exchange.modern || awaited.method === 'initialize') return
  const cancel = messageOfValue({ method: 'notifications/cancelled', params: { requestId: awaited.id } })
  tellUpstream(request, { ...cancel, text: replaceAt(cancel.text, ['params', 'requestId'], awaited.idText) })
}

/** Sends a message of the gateway's own in a call's session, and ignores the answer. */
function tellUpstream({ upstream, exchange }: McpRequest, message: Message): void {
  const { 'last-event-id': _, ...kept } = exchange.headers
  const headers = { ...kept, accept: 'application/json, text/event-stream' }
  tell(upstream, { ...exchange, verb: 'POST', headers, message })
}
