import { loadConfig } from '../../config/load.ts'
import { describeHostTool } from '../../hosts/tools.ts'
import type { Chain } from '../../model/chain.ts'
import type { Decision, Reason } from '../../model/decision.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { isDefinition } from '../../upstream/pins.ts'
import { describeTool } from '../../upstream/tool-access.ts'
import { offlineCaller, withOfflineSnapshot } from '../offline.ts'
import { print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { readToken } from '../token/common.ts'
import { usage } from '../wording.ts'
import { type ActionOptions, actionOf, type ToolLookup } from './action.ts'
import { candidateSettings, configPath, type PolicyOptions } from './settings.ts'

interface EvalOptions extends PolicyOptions, ActionOptions {
  token?: string
  policy?: string
}

export async function evaluate(tool: string | undefined, options: EvalOptions): Promise<void> {
  const given = options.token ?? process.env.REMIT_TOKEN
  if (!given) throw usage("Give the caller's token in --token or REMIT_TOKEN. `remit token mint` makes one.")
  const token = await readToken(given)
  const config = loadConfig(configPath(options))
  if (options.policy !== undefined) config.policy = candidateSettings(options.policy, options)
  await withOfflineSnapshot(config, async (now) => {
    const caller = await offlineCaller(now, token)
    const action = await actionOf(tool, options, caller.principal, lookUp(now))
    const { decision } = await now.admit(caller, action)
    if (options.json) printJson({ decision })
    else printDecision(decision, caller.chain)
  })
}

function lookUp({ upstreams, config: { hosts } }: Snapshot): ToolLookup {
  return async (server, name, args) => {
    const upstream = upstreams.get(server)
    if (!upstream) return describeHostTool(server, name, args, hosts, { cwd: process.cwd() })
    const entries = await upstream.connection.listTools().catch((error: unknown) => {
      throw new RemitError(
        'upstream-unavailable',
        `Upstream ${server} ${messageOf(error)}, so its tools are not known.`,
      )
    })
    const listed = entries.filter(isDefinition).filter((it) => it.name === name)
    const entry = listed[0]
      ? { facts: describeTool(server, name, listed[0].annotations), definitions: listed }
      : upstream.unlistedTool(name)
    return { server, ...upstream.describeCall(name, entry, { value: args, json: JSON.stringify(args) }) }
  }
}

/** Prints the outcome, and for each reason the link, setting or rule that gave it. */
function printDecision({ outcome, reasons, warnings }: Decision, chain: Chain): void {
  const row = (label: string, { rule, source, message }: Reason): string[] => {
    const agent = chain[Number(/^chain\[(\d+)\]/.exec(source ?? '')?.[1])]?.agent
    return [`  ${label}`, rule, agent ? `${source} (${agent})` : (source ?? 'gateway'), message]
  }
  print(outcome)
  printTable([...reasons.map((it) => row(outcome, it)), ...warnings.map((it) => row('warn', it))])
}
