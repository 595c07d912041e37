// What `remit scan --json` prints. docs/scan.md describes it.
import type { CallFacts, Write } from '../hosts/transcripts/index.ts'
import type { Access } from '../model/grant.ts'
import type { LimitKind } from '../model/stated-limit.ts'

export interface Report {
  agents: AgentReport[]
  sessions: SessionReport[]
  findings: Finding[]
  /** What the scan could not see. */
  notes: string[]
}

export type ToolsByAccess = Record<Access, string[]>

export interface AgentReport {
  name: string
  file: string
  /** It has no `tools`. */
  inherits: boolean
  tools: ToolsByAccess
  /** Of the definitions that could be measured. */
  tokens: number
  /** Patterns for tools that it has too, whose definitions were not at hand. */
  unmeasured: string[]
}

export interface SessionReport {
  id: string
  files: string[]
  /** The main agent's, which a sub-agent inherits. Null where they were not recorded. */
  tools: ToolsByAccess | null
  subagents: SubagentReport[]
}

export interface SubagentReport {
  number: number
  id: string | null
  type: string | null
  /** Its launcher's number, or null for the main agent. */
  parent: number | null
  /** False when its launch was refused. */
  started: boolean
  description: string | null
  prompt: string | null
  /** What the user had said, and the words of its first limit. */
  instruction: string | null
  limit: string | null
  /** Whether its prompt has every limit. Null when there was none to keep, or it is not known. */
  kept_limit: boolean | null
  limits: LimitReport[]
  tools: ToolsByAccess | null
  writes: WriteReport[]
}

export interface LimitReport {
  kind: LimitKind
  words: string
  summary: string
  kept: boolean | null
}

export interface WriteReport extends Omit<CallFacts, 'changes'> {
  /** The words of each limit that it broke. */
  broke: string[]
  target: string
  outcome: Write['outcome']
  finding: FindingKind | null
}

export type FindingKind =
  | 'inherits-everything'
  | 'agent-file'
  | 'limit-dropped'
  | 'write-under-limit'
  | 'launch-under-limit'
  | 'remote-write'
  | 'unexplained-write'

export interface Finding {
  kind: FindingKind
  file: string
  message: string
  session?: string
  /** A sub-agent's number in that session. */
  subagent?: number
}

export function byAccess(tools: { tool: string; access: Access }[]): ToolsByAccess {
  const of = (access: Access): string[] => [...new Set(tools.filter((it) => it.access === access).map((it) => it.tool))]
  return { read: of('read'), write: of('write'), destructive: of('destructive') }
}
