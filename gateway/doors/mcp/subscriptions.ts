import { Refusal } from '../../http/refusal.ts'
import { replaceAt } from '../../json/text.ts'
import { valueAt } from '../../json/value.ts'
import { META_SUBSCRIPTION, type StreamEvent } from '../../upstream/transport.ts'
import type { McpRequest } from './request.ts'

const URIS = ['params', 'notifications', 'resourceSubscriptions']
const TASK_IDS = ['params', 'notifications', 'taskIds']
const MAX_URIS = 1000
const MAX_URI_LENGTH = 16_384

/** Leaves in a `subscriptions/listen` only the resources that the caller may read. The acknowledgement tells it which. */
export async function narrowListen({ now, caller, exchange, upstream, trace }: McpRequest): Promise<void> {
  const { message } = exchange
  if (!message) return
  const text =
    valueAt(message.value, ...TASK_IDS) === undefined ? message.text : replaceAt(message.text, TASK_IDS, undefined)
  const uris = valueAt(message.value, ...URIS)
  exchange.message = { ...message, text }
  if (uris === undefined) return
  const isUri = (uri: unknown): uri is string => typeof uri === 'string' && uri.length <= MAX_URI_LENGTH
  if (!Array.isArray(uris) || uris.length > MAX_URIS || !uris.every(isUri)) {
    throw new Refusal(200, 'invalid-request', `resourceSubscriptions must be a list of up to ${MAX_URIS} URIs.`, {
      code: -32602,
    })
  }
  const origin = { method: message.method, server: upstream.name, trace }
  const granted: string[] = []
  // No hook vouches for a host token's subscription, so it gets no resource.
  for (const uri of caller.principal.host ? [] : uris) {
    if ((await now.admit(caller, { ...origin, kind: 'resource', uri, free: true })).allowed) granted.push(uri)
  }
  exchange.message = { ...message, text: replaceAt(text, URIS, JSON.stringify(granted)) }
}

/** The result with which a `subscriptions/listen` ends cleanly. A GET stream just ends. */
export function listenEnd(request: McpRequest): StreamEvent | undefined {
  const result = `{"resultType":"complete",${subscriptionMeta(request)}}`
  return (
    request.exchange.message && {
      event: 'message',
      data: `{"jsonrpc":"2.0","id":${request.idText},"result":${result}}`,
    }
  )
}

/** What tells a listening client to list its tools again, unless it has not asked to be told. */
export function toolsChangedEvent(request: McpRequest): StreamEvent | undefined {
  const { message } = request.exchange
  if (message && valueAt(message.value, 'params', 'notifications', 'toolsListChanged') !== true) return undefined
  const params = message ? `,"params":{${subscriptionMeta(request)}}` : ''
  return { event: 'message', data: `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"${params}}` }
}

function subscriptionMeta({ idText }: McpRequest): string {
  return `"_meta":{"${META_SUBSCRIPTION}":${idText}}`
}
