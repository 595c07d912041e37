import type { Authorizer } from '../../decide/authorizer.ts'
import { Refusal } from '../../http/refusal.ts'
import { replaceAt } from '../../json/text.ts'
import { valueAt } from '../../json/value.ts'
import { META_SUBSCRIPTION, type Message, type StreamEvent } from '../../upstream/upstream.ts'
import type { Call } from './call.ts'

const URIS = ['params', 'notifications', 'resourceSubscriptions']
const TASK_IDS = ['params', 'notifications', 'taskIds']
const MAX_URIS = 1000
const MAX_URI_LENGTH = 16_384

/** A `subscriptions/listen` with only the resources that the caller may read. The acknowledgement tells it which. */
export async function narrowListen(call: Call, message: Message, authorizer: Authorizer): Promise<Message> {
  const text =
    valueAt(message.value, ...TASK_IDS) === undefined ? message.text : replaceAt(message.text, TASK_IDS, undefined)
  const uris = valueAt(message.value, ...URIS)
  if (uris === undefined) return { ...message, text }
  const isUri = (uri: unknown): uri is string => typeof uri === 'string' && uri.length <= MAX_URI_LENGTH
  if (!Array.isArray(uris) || uris.length > MAX_URIS || !uris.every(isUri)) {
    throw new Refusal(200, 'invalid-request', `resourceSubscriptions must be a list of up to ${MAX_URIS} URIs.`, {
      code: -32602,
    })
  }
  const origin = { method: message.method, server: call.upstream.name, traceId: call.traceId }
  const granted: string[] = []
  // No hook vouches for a host token's subscription, so it gets no resource.
  for (const uri of call.principal.host ? [] : uris) {
    const { decision } = await authorizer.decide(call.principal, { ...origin, kind: 'resource', uri, free: true })
    if (decision.outcome === 'allow') granted.push(uri)
  }
  return { ...message, text: replaceAt(text, URIS, JSON.stringify(granted)) }
}

/** The result with which a `subscriptions/listen` ends cleanly. A GET stream just ends. */
export function listenEnd(call: Call): StreamEvent | undefined {
  const result = `{"resultType":"complete",${subscriptionMeta(call)}}`
  return call.exchange.message && { event: 'message', data: `{"jsonrpc":"2.0","id":${call.idText},"result":${result}}` }
}

/** What tells a listening client to list its tools again, unless it has not asked to be told. */
export function toolsChangedEvent(call: Call): StreamEvent | undefined {
  const { message } = call.exchange
  if (message && valueAt(message.value, 'params', 'notifications', 'toolsListChanged') !== true) return undefined
  const params = message ? `,"params":{${subscriptionMeta(call)}}` : ''
  return { event: 'message', data: `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"${params}}` }
}

function subscriptionMeta({ idText }: Call): string {
  return `"_meta":{"${META_SUBSCRIPTION}":${idText}}`
}
