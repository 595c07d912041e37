import type { Link } from './chain.ts'
import type { Changes } from './changes.ts'
import type { Control, ToolFacts } from './policy-input.ts'

/** A call's arguments, parsed and also as they were sent, where large numbers are still exact. */
export interface Arguments {
  value: Record<string, unknown>
  json: string
  /** Without each `null` that stands for an argument left out. A server may read either form, so Rego sees both. */
  withoutNulls?: string
}

export const NO_ARGUMENTS: Arguments = { value: {}, json: '{}' }

/** The server name under which grants and the log know a host's built-in tools. */
export const HOST_SERVER = 'host'

/** How a request arrived. The stock policy reads none of it. */
export interface Origin {
  /** The MCP method, or the HTTP method and route. */
  method?: string
  server?: string
  trace?: Trace
}

/** What a request's span says of it, beyond its record. */
export interface Trace {
  /** A W3C `traceparent`. */
  parent?: string
  /** By `performance.now()`. */
  arrivedAt: number
  /** The JSON-RPC id, the session and the revision of an MCP request. */
  id?: string
  session?: string
  version?: string
}

/** For a host that puts an `ask` to its own user, in place of a pending approval. */
export interface Prompting {
  /** It will ask, and go ahead on a yes without telling the gateway. So an `ask` takes all that an allow would. */
  hostPrompts?: boolean
  /** It has asked about these rules for this very action, and its user said yes. */
  approvedRules?: string[]
}

export interface Labelling {
  /** The labels that the configuration puts on its result. */
  brings?: readonly string[]
}

export interface Recipient {
  type?: string
  /** The ids from the root down to each agent that it may be. Absent when it may be any. */
  paths?: string[][]
}

export interface ToolAction extends Origin, Labelling, Prompting {
  kind: 'tool'
  tool: ToolFacts
  /** The upstream does not list it, so `tool` holds MCP's defaults. */
  unknown?: boolean
  /** Its definition is not among the pins. */
  unpinned?: boolean
  /** What its structured result must satisfy, even after redaction. */
  outputSchema?: unknown
  /** It acts only on the agent's own machine, so it is no unstated write. */
  local?: boolean
  /** It only plans, waits or reports back. It needs no grant, spends no budget and admits no agent. */
  passes?: boolean
  /** Whether the host's own permission rules or questions cover this call. Absent where there is no host. */
  hostChecks?: boolean
  changes?: Changes
  /** Added to a refusal for its access: why a shell command does not count as reading. */
  hint?: string
  /** For a message to another agent, which is screened as a hand-off to it. */
  recipient?: Recipient
  arguments: Arguments
}

export interface ResourceAction extends Origin {
  kind: 'resource'
  server: string
  uri: string
  /** A subscription or completion, which needs the grant but spends no budget. */
  free?: boolean
}

export interface PromptAction extends Origin {
  kind: 'prompt'
  server: string
  name: string
  arguments: Arguments
  free?: boolean
}

export interface LaunchAction extends Origin, Prompting {
  kind: 'launch'
  link: Link
  /** What the sub-agent is handed beside its task. It is screened, and never kept. */
  context?: unknown
  /** The request as JSON text, to which an approval is bound. */
  request: string
}

/** Reads a list or listens to a stream: it needs a delegation that still stands. */
export interface ListAction extends Origin {
  kind: 'list'
}

/** Opens, keeps or closes a connection. It reaches no data, so a valid token is enough. */
export interface SessionAction extends Origin {
  kind: 'session'
}

/** Starts, ends or narrows a delegation, for which a valid token is enough. The hook door records a user's lift so too. */
export interface ControlAction extends Origin {
  kind: 'control'
  control: Control
}

/** A request that was refused before anyone knew what it asked for. */
export interface UnreadAction extends Origin {
  kind: 'request'
}

/** What the operator's Rego is asked about. */
export type GovernedAction = ToolAction | ResourceAction | PromptAction | LaunchAction

export type Action = (GovernedAction | ListAction | SessionAction | ControlAction) & Labelling

/** One entry of a list that is filtered for a caller. */
export type ListItem =
  | { kind: 'tool'; tool: ToolFacts; unpinned?: boolean }
  | { kind: 'resource'; server: string; uri: string }
  | { kind: 'prompt'; server: string; name: string }

export function argumentsOf(action: Action | UnreadAction): Arguments | undefined {
  return action.kind === 'tool' || action.kind === 'prompt' ? action.arguments : undefined
}

/** What an action asks for, in a few words. */
export function nameOf(action: Action): string {
  switch (action.kind) {
    case 'tool':
      return `${action.tool.server}/${action.tool.name}`
    case 'resource':
      return `resource ${action.server}/${action.uri}`
    case 'prompt':
      return `prompt ${action.server}/${action.name}`
    default:
      return action.kind
  }
}
