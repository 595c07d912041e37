import { loadConfig } from '../../config/load.ts'
import type { Config } from '../../config/schema.ts'
import type { Core } from '../../core.ts'
import { describeHostTool } from '../../hosts/tools.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import { describeTool } from '../../upstream/tool-access.ts'
import { withOfflineCore } from '../offline.ts'
import { printJson } from '../output.ts'
import { readToken } from '../token/common.ts'
import { type ActionOptions, actionOf, type ToolLookup } from './action.ts'
import { printDecision } from './print-decision.ts'
import { candidateSettings, configPath, type PolicyOptions } from './settings.ts'

interface EvalOptions extends PolicyOptions, ActionOptions {
  token?: string
  policy?: string
}

export async function evaluate(tool: string | undefined, options: EvalOptions): Promise<void> {
  const given = options.token ?? process.env.REMIT_TOKEN
  if (!given)
    throw new RemitError(
      'invalid-usage',
      "Give the caller's token in --token or REMIT_TOKEN. `remit token mint` makes one.",
    )
  const token = await readToken(given)
  const config = loadConfig(configPath(options))
  if (options.policy !== undefined) config.policy = candidateSettings(options.policy, options)
  await withOfflineCore(config, async (core) => {
    const principal = { ...(await core.authenticator.authenticate(token)), signedByGateway: false }
    const action = await actionOf(tool, options, principal, lookUp(core, config))
    const { decision } = await core.authorizer.decide(principal, action)
    if (options.json) printJson({ decision })
    else printDecision(decision, principal.chain)
  })
}

function lookUp({ upstreams }: Core, { hosts }: Config): ToolLookup {
  return async (server, name, args) => {
    const upstream = upstreams.get(server)
    if (!upstream) return describeHostTool(server, name, args, hosts)
    const entries = await upstream.listTools().catch((error: unknown) => {
      throw new RemitError(
        'upstream-unavailable',
        `Upstream ${server} ${messageOf(error)}, so its tools are not known.`,
      )
    })
    const tool = entries.map((entry) => upstream.describe(entry)).find((it) => it?.name === name)
    return tool ? { tool } : { tool: describeTool(server, name, undefined, {}), unknown: true }
  }
}
