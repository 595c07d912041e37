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
  operator: { name: string; roles: string[] }
  /** Whether users connect accounts here, and this operator may see them. */
  accounts: boolean
  runs: RunRow[]
  more: boolean
  /** How many approvals wait that this operator may see. */
  pending: number
  /** The address of the decision or approval whose id was searched for. */
  found?: { label: string; address: string }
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
  revoked_by?: string
  labels?: readonly { label: string; agent: string; call: string; decision: string }[]
  quarantine?: boolean
}

export interface NarrowingRow {
  id: string
  grant: { access?: Access }
  by: string
  lifted: boolean
  /** For a limit from the user's words: what they said, and what it comes to. */
  words?: string
  summary?: string
}

export interface HeldRow {
  id: string
  status: string
  scope: 'call' | 'agent'
  run_id: string
  run: string
  user: string
  instruction?: string
  agent: string[]
  type?: string
  task?: string
  parent_task?: string
  action: string
  arguments?: unknown
  /** How many characters were left out of `arguments`. */
  cut?: number
  reasons: ReasonView[]
  requested_at: number
  expires_at: number
  by?: string
  reason?: string
  /** Why it would not go through even if it were approved. */
  obstacles: string[]
  /** What this operator may do. */
  answerable: boolean
  run_visible: boolean
}

/** An entry of `/admin/v1/credentials`, whose times are in seconds. */
export interface AccountRow {
  id: string
  issuer: string
  user: string
  upstream: string
  connected_at: number
  expires_at?: number
  current: boolean
}

export interface HeldList {
  now: number
  held: HeldRow[]
}

export interface RunPage {
  now: number
  run: RunRow & { issuer: string; started_at?: number; revoked_by?: string }
  /** Whether this operator may revoke, narrow and lift. */
  changeable: boolean
  narrowings: NarrowingRow[]
  held: HeldRow[]
  /** The answers that cover a whole agent. */
  standing: HeldRow[]
  /** Each parent before its children. */
  agents: AgentRow[]
}

export interface Entry {
  /** Its place in the history. */
  n: number
  /** Its decision's id. Release 0.1.0 kept none here. */
  id?: string
  at: number
  outcome: 'allow' | 'deny' | 'ask' | 'admin'
  /** Observe mode let it through. */
  observed?: boolean
  approved?: boolean
  /** A host put it to its own user, so nothing waits here. */
  prompted?: boolean
  /** Who took an `admin` action. */
  by?: string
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
    effects?: string[]
    writes?: string[]
    labels?: string[]
    arguments?: unknown
    arguments_digest?: string
  }
  result?: { reasons: ReasonView[]; warnings: ReasonView[]; approval?: { id: string } }
  bundles?: Record<string, { revision: string }>
  admin?: object
  approval_ended?: object
  /** Only the decision log has all of it. */
  shortened?: boolean
}

export interface EntryDetail {
  run_id: string
  entry: Entry
  record: RecordView
}
