import { duplicateMessage, type JsonBody } from '../../http/body.ts'
import { Refusal } from '../../http/refusal.ts'
import { textIn } from '../../json/large.ts'
import { textAt } from '../../json/text.ts'
import { foldKey, isObject, valueAt } from '../../json/value.ts'
import { META_CAPABILITIES, META_VERSION, type Message, type RequestId } from '../../upstream/transport.ts'

const MAX_ID_LENGTH = 1024
const MAX_METHOD_LENGTH = 256

// The keys that the gateway reads or removes, by the object that holds them. Go's decoders ignore letter case,
// so to some upstreams "Name" beside "name" would be a different call from the one that was judged.
const READ_KEYS: [path: string[], keys: string[]][] = [
  [[], ['jsonrpc', 'id', 'method', 'params', 'result', 'error']],
  [
    ['params'],
    [
      'name',
      'arguments',
      'uri',
      'ref',
      'task',
      'capabilities',
      'notifications',
      'requestId',
      'inputResponses',
      '_meta',
    ],
  ],
  [
    ['params', 'ref'],
    ['type', 'name', 'uri'],
  ],
  [
    ['params', 'notifications'],
    ['resourceSubscriptions', 'taskIds'],
  ],
  [
    ['params', 'capabilities'],
    ['roots', 'tasks', 'extensions'],
  ],
  [
    ['params', '_meta'],
    [META_VERSION, META_CAPABILITIES, 'progressToken'],
  ],
  [
    ['params', '_meta', META_CAPABILITIES],
    ['roots', 'tasks', 'extensions'],
  ],
]
const SPELLINGS = READ_KEYS.map(([path, keys]) => ({ path, keys: new Map(keys.map((key) => [foldKey(key), key])) }))

/** The request's id as JSON text, for an answer. A large number keeps its digits. */
export function idText({ text, value }: Pick<JsonBody, 'text' | 'value'>): string {
  const id = valueAt(value, 'id')
  if (!isId(id) || valueAt(value, 'method') === undefined) return 'null'
  return typeof id === 'string' || Number.isSafeInteger(id) ? JSON.stringify(id) : (textAt(text, ['id']) ?? 'null')
}

/** Exactly one request, notification or response. Throws a `Refusal` for anything else. */
export function readMessage({ text, value, duplicate }: JsonBody): Message {
  if (Array.isArray(value)) throw invalid('Batches are not accepted. Send each message in a request of its own.')
  if (!isObject(value) || value.jsonrpc !== '2.0') throw invalid('Expected one JSON-RPC 2.0 message.')
  const { method, params } = value
  // Some clients write every member of a message, and null for those that it lacks.
  const id =
    value.id === null && typeof method === 'string' && method.startsWith('notifications/') ? undefined : value.id
  if (duplicate) {
    const inArguments = method === 'tools/call' && duplicate.path[0] === 'params' && duplicate.path[1] === 'arguments'
    throw inArguments
      ? new Refusal(200, 'invalid-arguments', duplicateMessage(duplicate))
      : invalid(duplicateMessage(duplicate))
  }
  checkSpelling(value)
  if (id !== undefined && !isId(id))
    throw invalid(`The id must be a number, or a string of up to ${MAX_ID_LENGTH} characters.`)
  const answers = Number('result' in value) + Number('error' in value)
  if (method === undefined) {
    if (answers !== 1 || id === undefined)
      throw invalid('A message needs a method, or else an id with a result or an error.')
    return { text, value, id }
  }
  if (typeof method !== 'string' || method.length > MAX_METHOD_LENGTH)
    throw invalid('The method must be a short string.')
  if (answers > 0) throw invalid('A message with a method cannot have a result or an error.')
  if (params !== undefined && !isObject(params) && !isNothing(textIn({ text, value }, ['params'])))
    throw invalid('The params must be an object.')
  return { text, value, id, method }
}

/** Whether JSON text stands for an object that was left out. PHP writes an empty object as `[]`. */
export function isNothing(json: string | undefined): boolean {
  return json === 'null' || json === '[]'
}

function checkSpelling(message: unknown): void {
  for (const { path, keys } of SPELLINGS) {
    const object = valueAt(message, ...path)
    for (const key of isObject(object) ? Object.keys(object) : []) {
      const meant = keys.get(foldKey(key))
      if (meant !== undefined && meant !== key) throw invalid(`The key "${key}" must be spelled "${meant}".`)
    }
  }
}

function isId(id: unknown): id is RequestId {
  return typeof id === 'string' ? id.length <= MAX_ID_LENGTH : Number.isFinite(id)
}

function invalid(message: string): Refusal {
  return new Refusal(400, 'invalid-request', message, { code: -32600 })
}
