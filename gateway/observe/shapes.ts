// What the console is sent. The browser's code imports these, so this file imports nothing. Times are in milliseconds.

export type Access = 'read' | 'write' | 'destructive'

/** `unadmitted`: it has made calls, and none was allowed. */
export type Standing = 'active' | 'expired' | 'ended' | 'unadmitted'

export interface Counts {
  allowed: number
  denied: number
  held: number
}

export interface ReasonView {
  rule: string
  message: string
  source?: string
}

export interface RunRow extends Counts {
  id: string
  run: string
  user: string
  instruction?: string
  status: Standing
  last_at: number
  subagents: number
  pending: number
}

export interface Overview {
  now: number
  version: string
  /** What the operator should know of the whole gateway. */
  notices: string[]
  runs: RunRow[]
  more: boolean
}

export interface AgentRow extends Counts {
  key: string
  path: string[]
  type?: string
  task?: string
  status: Standing
  /** The lowest ceiling that binds it, and what sets that. */
  access?: Access
  access_from?: string
  /** What its own link states, when that is more than it gets. */
  claimed?: Access
  /** What becomes of its writes, when some delegation to it states no access. */
  unstated?: 'ask' | 'deny'
  /** Its own grant as JSON, shortened. */
  grant?: string
  expires_at?: number
  /** The budget with the least left. */
  budget?: { left: number; max: number }
  /** Its latest decisions, oldest first: `a` allowed, `d` denied, `h` held. */
  recent: string
}

export interface NarrowingRow {
  id: string
  grant: { access?: Access }
  by: string
  lifted: boolean
}

export interface HeldRow {
  id: string
  agent: string[]
  task?: string
  action: string
  arguments?: unknown
  reasons: ReasonView[]
  expires_at: number
}

export interface RunPage {
  now: number
  run: RunRow & { issuer: string; started_at?: number }
  narrowings: NarrowingRow[]
  held: HeldRow[]
  /** Each parent before its children. */
  agents: AgentRow[]
}

export interface Entry {
  /** Its place in the history. */
  n: number
  at: number
  outcome: 'allow' | 'deny' | 'ask' | 'admin'
  /** Observe mode let it through. */
  observed?: boolean
  approved?: boolean
  /** A host put it to its own user, so nothing waits here. */
  prompted?: boolean
  agent?: string
  action: string
  gist: string
  rule?: string
  message?: string
  /** How the upstream answered, and how soon. */
  ended?: { outcome: string; ms: number }
}

export interface Timeline {
  /** Newest first. */
  entries: Entry[]
  more: boolean
}

export interface LinkView {
  agent: string
  type?: string
  task?: string
  grant?: object
  self_grant?: object
}

/** The parts of a decision log record that the console lays out. */
export interface RecordView {
  decision_id?: string
  trace_id?: string
  input?: {
    instruction?: string
    chain?: LinkView[]
    launch?: LinkView
    launch_grants?: Pick<LinkView, 'grant' | 'self_grant'>
    tool?: { access: Access }
    arguments?: unknown
    arguments_digest?: string
  }
  result?: { reasons: ReasonView[]; warnings: ReasonView[]; approval?: { id: string } }
  bundles?: Record<string, { revision: string }>
  admin?: object
  /** Only the decision log has all of it. */
  shortened?: boolean
}

export interface EntryDetail {
  entry: Entry
  record: RecordView
}
