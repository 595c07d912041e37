// `remit tools`: what a caller may use, and how the tools differ from their pins.
import { Caller } from '../../caller/caller.ts'
import { loadConfig } from '../../config/load.ts'
import type { Chain } from '../../model/chain.ts'
import { explain } from '../../model/decision.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import type { Access } from '../../model/grant.ts'
import { strayFlowTools, strayOverrides } from '../../runtime/config-checks.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { contextTokens } from '../../scan/context-tokens.ts'
import { isDefinition, type Lock, readLock } from '../../upstream/pins.ts'
import { describeTool, mostAccess } from '../../upstream/tool-access.ts'
import type { Upstream } from '../../upstream/upstream.ts'
import { grantOf } from '../grant.ts'
import { offlineCaller, withOfflineSnapshot } from '../offline.ts'
import type { ConfigOptions, GrantOptions, JsonOptions } from '../options.ts'
import { print, printError, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { readToken } from '../token/common.ts'
import { usage } from '../wording.ts'
import { type Drift, driftOf, printDrift } from './drift.ts'
import { definitionsOf, pin } from './pin.ts'

interface ToolsOptions extends GrantOptions, ConfigOptions, JsonOptions {
  token?: string
  type?: string
  all?: boolean
  pin?: boolean
}

interface Row {
  name: string
  /** The least that a call needs. */
  access: Access
  /** Present if some arguments need more. */
  up_to?: Access
  granted: boolean
  tokens: number
}

export async function tools(names: string[], options: ToolsOptions): Promise<void> {
  const config = loadConfig(options.config)
  const known = Object.keys(config.upstreams)
  const unknown = names.find((name) => !known.includes(name))
  if (unknown) throw usage(`There is no upstream ${unknown}. ${options.config} has: ${known.join(', ')}`)
  if (options.pin) return pin(config, names, options)
  const lock = config.pins && readLock(config.pins.file)
  const lists = await withOfflineSnapshot(config, async (now) => {
    const caller = await callerOf(options, now)
    const wanted = [...now.upstreams.values()].filter(({ name }) => names.length === 0 || names.includes(name))
    return Promise.all(wanted.map((upstream) => listOf(upstream, caller, now, lock)))
  })
  const drift = lock && lists.flatMap((it) => it.drift)
  report(
    lists.flatMap((it) => it.rows),
    drift,
    options,
  )
  if (drift?.length) process.exitCode = 1
}

async function callerOf(options: ToolsOptions, now: Snapshot): Promise<Caller> {
  const grant = grantOf(options)
  if (options.token !== undefined) {
    if (grant || options.type) throw usage('Give either --token, or a grant and --type.')
    return offlineCaller(now, await readToken(options.token))
  }
  const exp = Date.now() / 1000 + 3600
  const root = { agent: 'main', exp, grant: { access: 'destructive' as const, ...grant } }
  const chain: Chain = options.type ? [root, { agent: options.type, type: options.type, exp, grant }] : [root]
  const [issuer = ''] = now.issuers.keys()
  return new Caller(
    { issuer, user: 'user', run: 'tools', chain, host: false, expiresAt: exp, signedByGateway: false },
    now.masker,
  )
}

async function listOf(
  upstream: Upstream,
  caller: Caller,
  now: Snapshot,
  lock?: Lock,
): Promise<{ rows: Row[]; drift: Drift[] }> {
  const call = await now.admit(caller, { kind: 'list', server: upstream.name })
  if (!call.allowed) throw new RemitError('refused', explain(call.decision))
  const entries = await upstream.connection.listTools().catch((error: unknown) => {
    printError(`Upstream ${upstream.name} ${messageOf(error)}, so its tools are left out.`)
    process.exitCode = 1
    return undefined
  })
  if (!entries) return { rows: [], drift: [] }
  for (const message of [...strayOverrides(upstream, entries), ...strayFlowTools(now.config, upstream.name, entries)])
    printError(message)
  const drift = lock
    ? driftOf(upstream.name, lock.get(upstream.name) ?? [], await definitionsOf(upstream, entries))
    : []
  const listed = entries.filter(isDefinition).flatMap((entry) => {
    const tool = upstream.describe(entry)
    if (!tool) return []
    const most = mostAccess(
      describeTool(tool.server, tool.name, tool.annotations),
      upstream.settings,
      entry.inputSchema,
    )
    return [{ kind: 'tool' as const, tool, most, unpinned: upstream.isUnpinned(entry), tokens: contextTokens(entry) }]
  })
  const granted = call.visible(listed)
  const rows = listed.map(({ tool, most, tokens }, i) => ({
    name: `${tool.server}/${tool.name}`,
    access: tool.access,
    ...(most !== tool.access && { up_to: most }),
    granted: granted[i] === true,
    tokens,
  }))
  return { rows, drift }
}

function report(rows: Row[], drift: Drift[] | undefined, { all, json }: ToolsOptions): void {
  const granted = rows.filter((row) => row.granted)
  const shown = all ? rows : granted
  const [cost = 0, fullCost = 0] = [granted, rows].map((list) => list.reduce((sum, row) => sum + row.tokens, 0))
  if (json) {
    printJson({
      tools: shown,
      drift,
      granted: { tools: granted.length, tokens: cost },
      full: { tools: rows.length, tokens: fullCost },
    })
    return
  }
  const table = shown.map((row) => [
    row.name,
    row.up_to ? `${row.access} to ${row.up_to}` : row.access,
    String(row.tokens),
    row.granted ? '' : 'not granted',
  ])
  if (table.length > 0) printTable([['TOOL', 'ACCESS', 'TOKENS'], ...table, []])
  const about = (tokens: number): string => tokens.toLocaleString('en-US')
  const share = fullCost > 0 ? ` (${Math.round((100 * cost) / fullCost)}%)` : ''
  print(
    `${granted.length} of ${rows.length} tools: about ${about(cost)} context tokens, against ${about(fullCost)} for the full list${share}.`,
  )
  if (!drift?.length) return
  print()
  printDrift(drift)
  print('\nThese differ from their pins, and a new or changed tool is refused. To accept them: remit tools --pin')
}
