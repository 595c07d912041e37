import type { CallOutcome } from '../../audit/records.ts'
import type { Call } from '../../decide/call.ts'
import { elements, replaceAt, textAt } from '../../json/text.ts'
import { isObject, type JsonObject, valueAt } from '../../json/value.ts'
import type { ListItem } from '../../model/action.ts'
import { turn } from '../../model/offload.ts'
import { UpstreamError } from '../../upstream/client.ts'
import { withRelayedCapabilities } from './capabilities.ts'
import { type ListSpec, METHODS } from './methods.ts'
import { type McpRequest, viewOf } from './request.ts'

const FIRST_PIECE = 8
const MAX_PIECE = 1000
const PIECE_MS = 8
const LISTS = [...METHODS.values()].flatMap(({ list }) => list ?? [])

/** The upstream's response as this caller gets it. Throws rather than let a list through unfiltered. */
export function shapeResponse(
  request: McpRequest,
  call: Call,
  method: string,
  text: string,
  value: JsonObject,
): string | Promise<string> {
  const { result } = value
  if (isError(value)) return text
  const list = METHODS.get(method)?.list ?? strayList(result)
  if (list)
    return filterList(request, call, list, text, result).then((it) => forOneCaller(it, result, request.exchange.modern))
  if (method === 'resources/read') return forOneCaller(text, result, false)
  return method === 'initialize' || method === 'server/discover'
    ? withRelayedCapabilities(text, value, request.upstream.settings.extensions)
    : text
}

/** Some servers write both members of a response, and null for the one that does not apply. */
export function isError({ result, error }: JsonObject): boolean {
  return result === undefined || (result === null && isObject(error))
}

export function outcomeOf(response: JsonObject): CallOutcome {
  const { result } = response
  if (isError(response)) return 'error'
  if (valueAt(result, 'resultType') === 'input_required') return 'input-required'
  return valueAt(result, 'isError') === true ? 'tool-error' : 'ok'
}

/** Clients choose ids. One that gives a list and a ping the same id can have the list delivered as the ping's answer. */
function strayList(result: unknown): ListSpec | undefined {
  if (!isObject(result) || 'content' in result || 'contents' in result || 'messages' in result) return undefined
  return LISTS.find(({ field }) => Array.isArray(result[field]))
}

/** Removes whole entries, and touches nothing else. */
async function filterList(
  request: McpRequest,
  call: Call,
  { field, key, kind }: ListSpec,
  text: string,
  result: unknown,
): Promise<string> {
  const { upstream, exchange } = request
  const entries = valueAt(result, field)
  // Go writes an empty list as null.
  if (entries === null) return replaceAt(text, ['result', field], 'null')
  if (!Array.isArray(entries)) throw new UpstreamError(`answered with no list of ${field}`)
  if (kind === 'tool') upstream.connection.catalogue.compare(viewOf(exchange), entries, !valueAt(result, 'nextCursor'))
  const items = entries.map((entry): ListItem | undefined => {
    const name = valueAt(entry, key)
    if (typeof name !== 'string') return undefined
    if (kind === 'resource') return { kind, server: upstream.name, uri: name }
    if (kind === 'prompt') return { kind, server: upstream.name, name }
    const tool = upstream.describe(entry)
    return tool && { kind, tool, unpinned: upstream.isUnpinned(entry) || undefined }
  })
  const visible = await visibleInTurns(
    call,
    items.filter((item) => item !== undefined),
  )
  let next = 0
  const kept = elements(textAt(text, ['result', field]) ?? '[]').filter((_, i) => items[i] && visible[next++])
  return replaceAt(text, ['result', field], `[${kept.join(',')}]`)
}

/** A list costs its length times the caller's patterns, so the policy gets it in pieces that are sized by their time. */
async function visibleInTurns(call: Call, items: ListItem[]): Promise<boolean[]> {
  const visible: boolean[] = []
  for (let size = FIRST_PIECE; visible.length < items.length; ) {
    const started = performance.now()
    visible.push(...(await call.visibleInTurn(items.slice(visible.length, visible.length + size))))
    size = Math.ceil(Math.min(4 * size, MAX_PIECE, (size * PIECE_MS) / (performance.now() - started)))
    if (visible.length < items.length) await turn()
  }
  return visible
}

/** A shared cache must not hand one caller's view to another, and a list must not outlast a narrowing. */
function forOneCaller(text: string, result: unknown, always: boolean): string {
  if (!isObject(result) || (!always && result.cacheScope === undefined)) return text
  return replaceAt(replaceAt(text, ['result', 'cacheScope'], '"private"'), ['result', 'ttlMs'], '0')
}
