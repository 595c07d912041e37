import type { FindingClass } from './finding.ts'
import type { Grant } from './grant.ts'
import type { Flow } from './labels.ts'

/** The operator's limits on every sub-agent. Ages are in seconds. */
export interface SubagentLimits {
  max_launches?: number
  max_concurrent?: number
  max_per_run: number
  max_depth: number
  max_age?: number | 'none'
  deny_tools?: string[]
  unstated_writes: 'ask' | 'allow' | 'deny'
  /** The operator chose nothing, so under a host its own permission questions are enough. */
  unstated_writes_unset?: boolean
}

/** The operator's limits on one type of agent. */
export interface AgentEntry {
  grant?: Grant
  self_grant?: Grant
  max_age?: number | 'none'
}

export type HandoffAction = 'allow' | 'observe' | 'warn' | 'ask' | 'block'

export type HandoffActions = Partial<Record<FindingClass, HandoffAction>>

/** What the operator's configuration tells the stock policy, as `data.config`. */
export interface OperatorLimits {
  subagents: SubagentLimits
  agents?: Record<string, AgentEntry>
  flows?: Flow[]
  handoffs?: HandoffActions & { per_subagent?: Record<string, HandoffActions> }
}

/** The age at which a sub-agent of this type gives up its concurrency slot. */
export function maxAgeOf({ agents, subagents }: OperatorLimits, type: string | undefined): number {
  const entry = agents?.[type !== undefined && Object.hasOwn(agents, type) ? type : '*']
  const age = entry?.max_age ?? subagents.max_age
  return typeof age === 'number' ? age : Infinity
}
