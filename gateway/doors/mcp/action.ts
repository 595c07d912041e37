import { checkArguments } from '../../facts/argument-shape.ts'
import { readsArguments } from '../../facts/changes.ts'
import { Refusal } from '../../http/refusal.ts'
import { textIn } from '../../json/large.ts'
import { isObject, valueAt } from '../../json/value.ts'
import { type Action, type Arguments, NO_ARGUMENTS, type Origin, type ToolAction } from '../../model/action.ts'
import type { CatalogueEntry } from '../../upstream/catalogue.ts'
import { UpstreamError } from '../../upstream/client.ts'
import { withOverrides } from '../../upstream/tool-access.ts'
import { isNothing } from './message.ts'
import { lostSession } from './render.ts'
import { type McpRequest, viewOf } from './request.ts'
import { checkParamHeaders } from './stateless.ts'

const MAX_LENGTH = { name: 1024, uri: 16_384 }

/** What a call asks for. A `fault` refuses it before any policy sees it, and the action is then only for the log. */
export async function actionOf(request: McpRequest): Promise<{ action: Action; fault?: Refusal }> {
  const { exchange, upstream, spec, trace } = request
  const server = upstream.name
  const origin = { method: exchange.message ? (exchange.message.method ?? 'response') : exchange.verb, server, trace }
  const params = valueAt(exchange.message?.value, 'params')
  checkUnsupported(params, upstream.settings.roots)
  const brings = upstream.labelsOf()
  switch (spec?.reach) {
    case 'tool':
      return toolAction(request, origin, text(params, 'name'))
    case 'resource':
      return { action: { ...origin, kind: 'resource', uri: text(params, 'uri'), brings } }
    case 'subscription':
      return { action: { ...origin, kind: 'resource', uri: text(params, 'uri'), free: true } }
    case 'prompt': {
      const args = readArguments(request)
      const action: Action = { ...origin, kind: 'prompt', name: text(params, 'name'), arguments: args, brings }
      return { action, fault: await argumentFault(request, args, undefined) }
    }
    case 'completion':
      return { action: { ...origin, ...completed(valueAt(params, 'ref')), free: true, brings } }
    case 'list':
    case 'listen':
      return { action: { ...origin, kind: 'list' } }
    default:
      return { action: { ...origin, kind: exchange.verb === 'GET' ? 'list' : 'session' } }
  }
}

async function toolAction(
  request: McpRequest,
  origin: Origin,
  name: string,
): Promise<{ action: ToolAction; fault?: Refusal }> {
  const { upstream, exchange, incoming } = request
  const args = readArguments(request)
  let entry: CatalogueEntry | undefined
  let fault: Refusal | undefined
  try {
    entry = request.ended ? undefined : await upstream.findTool(viewOf(exchange), name)
    if (entry && exchange.modern) checkParamHeaders(incoming.headers, entry.inputSchema, args.value)
    fault = await argumentFault(request, args, entry)
  } catch (error) {
    if (error instanceof UpstreamError) fault = catalogueFault(request, error)
    else if (error instanceof Refusal) fault = error
    else throw error
  }
  const { method, server, trace } = origin
  const facts = upstream.describeCall(name, entry, args)
  return { action: { kind: 'tool', method, server, trace, ...facts, arguments: args }, fault }
}

/** What the upstream said of the session or the revision, it would have said of the call. */
function catalogueFault({ upstream, exchange }: McpRequest, { status, rpcError, message }: UpstreamError): Refusal {
  if (status === 404 && exchange.session !== undefined) return lostSession()
  const why = `Upstream ${upstream.name} ${message}, so its tools are not known. Nothing was done.`
  if (status !== 400 || !exchange.modern) return new Refusal(200, 'upstream-unavailable', why)
  const versions = rpcError?.code === -32022 ? { code: -32022, data: rpcError.data } : { code: -32600 }
  return new Refusal(400, 'invalid-request', why, versions)
}

/**
 * Refuses only what could be misread: by the operator's Rego, or where the gateway reads a tool's effects and paths from
 * its arguments. A grant's own conditions fail on a value of another type or spelling. It notes `withoutNulls` in `args`.
 */
async function argumentFault(
  { now, upstream }: McpRequest,
  args: Arguments,
  tool: CatalogueEntry | undefined,
): Promise<Refusal | undefined> {
  const misreads =
    now.policy !== undefined ||
    (tool !== undefined && readsArguments(withOverrides(tool.facts, upstream.settings, args.json)))
  if (!upstream.settings.check_arguments || !(misreads || args.json.includes('null'))) return undefined
  const { fault, withoutNulls } = await checkArguments(args, tool?.inputSchema)
  if (withoutNulls !== undefined) args.withoutNulls = withoutNulls
  if (!fault || !misreads) return undefined
  const setting = `upstreams.${upstream.name}.check_arguments`
  return new Refusal(
    200,
    'invalid-arguments',
    `${fault} A policy could misread that (${setting}). Correct it, and call again.`,
  )
}

function readArguments({ exchange: { message } }: McpRequest): Arguments {
  const value = valueAt(message?.value, 'params', 'arguments')
  if (!message || value === undefined || value === null) return NO_ARGUMENTS
  const json = textIn(message, ['params', 'arguments']) ?? '{}'
  if (isObject(value)) return { value, json }
  if (isNothing(json)) return NO_ARGUMENTS
  throw badParams('params.arguments must be an object.')
}

/** A completion lists candidate values, so it needs what it refers to. */
function completed(
  ref: unknown,
): { kind: 'resource'; uri: string } | { kind: 'prompt'; name: string; arguments: Arguments } {
  const type = valueAt(ref, 'type')
  if (type === 'ref/resource') return { kind: 'resource', uri: text(ref, 'uri') }
  if (type === 'ref/prompt') return { kind: 'prompt', name: text(ref, 'name'), arguments: NO_ARGUMENTS }
  throw badParams('params.ref.type must be ref/prompt or ref/resource.')
}

function checkUnsupported(params: unknown, allowRoots: boolean): void {
  if ((valueAt(params, 'task') ?? null) !== null)
    throw badParams('Tasks are not offered here. Call without params.task.')
  const responses = valueAt(params, 'inputResponses')
  const namesRoots = (response: unknown): boolean =>
    isObject(response) && Object.keys(response).some((key) => /^root[sſ]$/i.test(key))
  if (!allowRoots && isObject(responses) && Object.values(responses).some(namesRoots)) {
    throw badParams('This upstream takes no roots from clients.')
  }
}

function text(holder: unknown, key: keyof typeof MAX_LENGTH): string {
  const value = valueAt(holder, key)
  if (typeof value === 'string' && value.length <= MAX_LENGTH[key] && value.isWellFormed()) return value
  throw badParams(`The ${key} must be a string of up to ${MAX_LENGTH[key]} characters.`)
}

function badParams(message: string): Refusal {
  return new Refusal(200, 'invalid-request', message, { code: -32602 })
}
