import { findStructureFault } from '../../json/structure.ts'
import { isObject, tryParse } from '../../json/value.ts'
import type { Arguments, GovernedAction, ToolAction } from '../../model/action.ts'
import { chainExpiry, type Principal } from '../../model/chain.ts'
import { usage } from '../wording.ts'

export interface ActionOptions {
  args?: string
  resource?: string
  prompt?: string
  launch?: string
}

/** What the gateway knows of a tool. */
export type ToolLookup = (
  server: string,
  name: string,
  args: Arguments['value'],
) => Promise<Pick<ToolAction, 'server' | 'tool' | 'unknown' | 'local' | 'hint' | 'changes'>>

const MAX_DEPTH = 100

/** The action that a command line describes. */
export async function actionOf(
  tool: string | undefined,
  { args = '{}', resource, prompt, launch }: ActionOptions,
  principal: Principal,
  lookUp: ToolLookup,
): Promise<GovernedAction> {
  if ([tool, resource, prompt, launch].filter((it) => it !== undefined).length !== 1) {
    throw usage('Name one action: server/tool, --resource, --prompt or --launch. Or replay many with --log.')
  }
  if (launch !== undefined) {
    const link = { agent: `${launch}-1`, type: launch, exp: chainExpiry(principal.chain) }
    return { kind: 'launch', link, request: JSON.stringify({ type: launch }) }
  }
  const target = tool ?? resource ?? prompt ?? ''
  const [, server, name] = /^([^/]+)\/(.+)$/s.exec(target) ?? []
  if (!server || !name) throw usage(`Expected the upstream's name first, such as github/${target}.`)
  if (resource !== undefined) return { kind: 'resource', server, uri: name }
  if (prompt !== undefined) return { kind: 'prompt', server, name, arguments: argumentsOf(args) }
  const parsed = argumentsOf(args)
  return { kind: 'tool', arguments: parsed, ...(await lookUp(server, name, parsed.value)) }
}

function argumentsOf(json: string): Arguments {
  const value = tryParse(json)
  if (!isObject(value)) throw usage(`--args expects a JSON object, such as '{"branch": "main"}'.`)
  const fault = findStructureFault(json, MAX_DEPTH)
  if (fault?.kind === 'duplicate-key') throw usage(`--args has the key ${fault.key} twice. Keep one.`)
  if (fault) throw usage(`--args is nested more than ${MAX_DEPTH} deep.`)
  return { value, json }
}
