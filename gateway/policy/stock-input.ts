// The stock policy's `input` and `data`. Only the arguments that a grant names go in, so a large one costs it nothing.

import { hostOf, hostPattern } from '../facts/host.ts'
import { normalisePath } from '../facts/path.ts'
import { PointerTree } from '../facts/pointer.ts'
import { normaliseUri } from '../facts/uri.ts'
import { objectText } from '../json/text.ts'
import type { Action, ListItem } from '../model/action.ts'
import type { Chain } from '../model/chain.ts'
import { NO_CHANGES } from '../model/changes.ts'
import type { Finding } from '../model/finding.ts'
import type { Condition, Grant } from '../model/grant.ts'
import type { HeldLabel } from '../model/labels.ts'
import type { OperatorLimits } from '../model/limits.ts'
import { changesInput, type Watched, watchChanges } from './stock-changes.ts'

/** What is remembered about the chain and its run. */
export interface StockFacts {
  /** Seconds. */
  now: number
  /** One for each link. */
  state: {
    number: number
    age: number
    ended: boolean
    /** It was admitted with another type or other grants than its link has now. */
    other_terms?: boolean
    /** This action would admit it. */
    admitting: boolean
    running?: number
    findings?: Finding[]
  }[]
  run: { ended: boolean; subagents: number; narrowings: NarrowingFacts[]; allowedTools?: string[] }
  /** Calls so far, by budget. */
  spent: Record<string, number>
  /** A host's hook said who is calling. */
  host_session?: boolean
  /** The caller's, if it holds any. */
  labels?: readonly HeldLabel[]
  /** For a message to another agent: that agent's type, and what the message holds. */
  message?: { type?: string; findings: Finding[] }
}

/** As much of that as says what an agent may still do. */
export type EffectiveFacts = Pick<StockFacts, 'spent'> & {
  run: Partial<StockFacts['run']> & Pick<StockFacts['run'], 'narrowings'>
}

interface NarrowingFacts {
  id: string
  grant: Grant
  by?: string
  liftedAt?: number
  /** The user's words, and whether their reach is unclear. */
  words?: string
  unclear?: boolean
  /** What it would refuse is put to the user instead. */
  asks?: boolean
}

/** A part of the input or data that is worked out once. */
export interface Prepared {
  json: string
  reads: Reads
}

/** What some grants read of a call. */
interface Reads extends Watched {
  /** The arguments that their conditions name, and how those take them. */
  pointers: Map<string, { path?: boolean; url?: boolean }>
}

function noReads(): Reads {
  return { pointers: new Map(), paths: false, commands: [] }
}

export function prepareData({ subagents, agents, handoffs, flows }: OperatorLimits): Prepared {
  const reads = noReads()
  const entries = agents && Object.entries(agents).map(([type, entry]) => [type, withGrants(entry, reads)])
  const config = { subagents, handoffs, flows, agents: entries && Object.fromEntries(entries) }
  return { json: JSON.stringify({ config }), reads }
}

export function prepareChain(chain: Chain): Prepared {
  const reads = noReads()
  return { json: JSON.stringify(chain.map(({ task: _, ...link }) => withGrants(link, reads))), reads }
}

export function actionInput(action: Action, chain: Prepared, data: Prepared, facts: StockFacts): string {
  const reads = noReads()
  const common = commonMembers(chain, facts, reads)
  if (action.kind === 'resource' || action.kind === 'prompt') {
    return `{${common},"kind":"${action.kind}","charged":${!action.free},"item":${JSON.stringify(itemOf(action))}}`
  }
  if (action.kind !== 'tool') return `{${common},"kind":"${action.kind}"}`
  for (const prepared of [chain, data])
    for (const [pointer, { path, url }] of prepared.reads.pointers) note(reads, pointer, path, url)
  const { server, name, access } = action.tool
  const tool = JSON.stringify({
    name: `${server}/${name}`,
    access: action.unknown ? undefined : access,
    local: action.local,
    unpinned: action.unpinned || undefined,
    passes: action.passes,
    has_hint: action.hint ? true : undefined,
    host_checks: action.hostChecks,
  })
  const changes = JSON.stringify(changesInput(action.changes ?? NO_CHANGES, [reads, chain.reads, data.reads]))
  return `{${common},"kind":"tool","charged":true,"tool":${tool},"changes":${changes},"arguments":${lookUp(action.arguments.withoutNulls ?? action.arguments.json, reads)}}`
}

export function listInput(items: readonly ListItem[], chain: Prepared, facts: StockFacts): string {
  const common = commonMembers(chain, facts, noReads())
  return `{${common},"kind":"${items[0]?.kind}","items":${JSON.stringify(items.map(itemOf))}}`
}

export function effectiveInput(chain: Prepared, facts: EffectiveFacts): string {
  return `{${commonMembers(chain, facts, noReads())}}`
}

function commonMembers(chain: Prepared, facts: EffectiveFacts, reads: Reads): string {
  const { run } = facts
  const narrowings = run.narrowings.map((it) => ({
    ...it,
    grant: prepareGrant(it.grant, reads),
    lifted: it.liftedAt !== undefined,
  }))
  const members = {
    ...facts,
    run: { ended: run.ended, subagents: run.subagents, narrowings, allowed_tools: run.allowedTools },
  }
  return `"chain":${chain.json},${JSON.stringify(members).slice(1, -1)}`
}

function itemOf(item: ListItem): {
  name: string
  access?: string
  effects?: string[]
  unpinned?: boolean
  ambiguous?: boolean
} {
  if (item.kind === 'tool')
    return {
      name: `${item.tool.server}/${item.tool.name}`,
      access: item.tool.access,
      effects: item.tool.effects,
      unpinned: item.unpinned,
    }
  if (item.kind === 'prompt') return { name: `${item.server}/${item.name}` }
  const { uri, ambiguous } = normaliseUri(item.uri)
  return { name: `${item.server}/${uri}`, ambiguous }
}

/** Values go in as the text that was sent, so the policy compares the very numbers that the upstream will read. */
function lookUp(json: string, reads: Reads): string {
  const found: [string, string][] = []
  const tree = new PointerTree(json)
  for (const [pointer, { path, url }] of reads.pointers) {
    const values = tree.valuesAt(pointer)
    if (!values) continue
    const texts = (read: (text: string) => string | undefined): string =>
      JSON.stringify(values.map((it) => (it.startsWith('"') ? read(JSON.parse(it)) : undefined)))
    const [paths, hosts] = [path ? texts(normalisePath) : '[]', url ? texts(hostOf) : '[]']
    // No condition holds for an object or a nested array, so an empty one stands in for it.
    const scalars = values.map((it) => (it.startsWith('{') || it.startsWith('[') ? '{}' : it))
    found.push([pointer, `{"values":[${scalars.join(',')}],"paths":${paths},"hosts":${hosts}}`])
  }
  return objectText(found)
}

function withGrants<T extends { grant?: Grant; self_grant?: Grant }>(holder: T, reads: Reads): T {
  const { grant, self_grant } = holder
  return {
    ...holder,
    grant: grant && prepareGrant(grant, reads),
    self_grant: self_grant && prepareGrant(self_grant, reads),
  }
}

/** Normalises a grant's folders and URIs as the values that they are compared with will be. */
function prepareGrant(grant: Grant, reads: Reads): Grant {
  const args = grant.args?.map(({ tools, where }) => {
    const conditions = Object.entries(where).map(([pointer, condition]): [string, Condition] => {
      const { glob, path_under, host_in } = condition
      note(reads, pointer, path_under !== undefined, host_in !== undefined)
      const folders = path_under?.flatMap((folder) => normalisePath(folder) ?? [])
      return [
        pointer,
        {
          ...condition,
          glob: typeof glob === 'string' ? [glob] : glob,
          path_under: folders,
          host_in: host_in?.map(hostPattern),
        },
      ]
    })
    return { tools, where: Object.fromEntries(conditions) }
  })
  return { ...watchChanges(grant, reads), args, resources: grant.resources?.map(normalisePattern) }
}

function normalisePattern(pattern: string): string {
  const start = pattern.indexOf('/') + 1
  return pattern.slice(0, start) + normaliseUri(pattern.slice(start)).uri
}

function note({ pointers }: Reads, pointer: string, path?: boolean, url?: boolean): void {
  const noted = pointers.get(pointer)
  pointers.set(pointer, { path: path || noted?.path, url: url || noted?.url })
}
