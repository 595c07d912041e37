// What an agent may still do, for display. The stock policy's bounds.rego is what decides, and a test holds the two together.
import { ACCESS_LEVELS, type Access, type Grant } from '../../../model/grant.ts'
import type { AgentEntry, OperatorLimits } from '../../../model/limits.ts'
import type { AgentRow } from '../../../observe/shapes.ts'
import type { AgentView } from '../../../runs/directory.ts'

export type Member = Pick<AgentView, 'path' | 'type' | 'grant' | 'self_grant' | 'calls' | 'own_calls' | 'narrowings'>

export interface SpentNarrowing {
  id: string
  grant: Grant
  lifted: boolean
  spent: number
}

interface Bound {
  grant: Grant | undefined
  from: string
  spent: number
}

type Allowance = Pick<AgentRow, 'access' | 'access_from' | 'claimed' | 'unstated' | 'budget'>

const rank = (access: Access | undefined): number => (access ? ACCESS_LEVELS.indexOf(access) : Infinity)

/** `lineage` runs from the root to the agent. */
export function allowanceOf(lineage: Member[], narrowings: SpentNarrowing[], limits: OperatorLimits): Allowance {
  const byLink = lineage.map((member, i) => boundsOf(member, i === lineage.length - 1, limits))
  const binding = narrowings.filter(({ id, lifted }) => !lifted || lineage.some((it) => it.narrowings.includes(id)))
  const bounds = [
    ...byLink.flat(),
    ...binding.map(({ id, grant, spent }) => ({ grant, spent, from: `narrowing ${id}` })),
  ]

  const allowance: Allowance = {}
  for (const { grant: { access, max_calls: max } = {}, from, spent } of bounds) {
    if (rank(access) < rank(allowance.access)) Object.assign(allowance, { access, access_from: from })
    if (max !== undefined && max - spent < (allowance.budget?.left ?? Infinity)) {
      allowance.budget = { left: Math.max(0, max - spent), max }
    }
  }
  const stated = lineage.at(-1)?.grant?.access
  if (stated && rank(stated) > rank(allowance.access)) allowance.claimed = stated
  const silent = byLink.slice(1).some((own) => !own.some(({ grant }) => grant?.access))
  const { unstated_writes } = limits.subagents
  if (silent && allowance.access !== 'read' && unstated_writes !== 'allow') allowance.unstated = unstated_writes
  return allowance
}

function boundsOf(member: Member, isSelf: boolean, limits: OperatorLimits): Bound[] {
  const [name, entry] = entryOf(member, limits)
  const holder = member.path.at(-1)
  const inherited = [
    { grant: member.grant, from: `the grant of ${holder}`, spent: member.calls },
    { grant: entry?.grant, from: `agents.${name}.grant`, spent: member.calls },
  ]
  const own = [
    { grant: member.self_grant, from: `the self_grant of ${holder}`, spent: member.own_calls },
    { grant: entry?.self_grant, from: `agents.${name}.self_grant`, spent: member.own_calls },
  ]
  return isSelf ? [...inherited, ...own] : inherited
}

function entryOf({ type, path }: Member, { agents = {} }: OperatorLimits): [string, AgentEntry | undefined] {
  if (type !== undefined && Object.hasOwn(agents, type)) return [type, agents[type]]
  return ['*', path.length > 1 ? agents['*'] : undefined]
}
