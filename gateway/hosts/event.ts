// What the hook door knows of any host. Each host's wire.ts translates to and from these.
import type { ZodType } from 'zod'
import type { Arguments } from '../model/action.ts'
import type { Link } from '../model/chain.ts'

/** How one host's hook events are read and answered. `Body` is its request, as `schema` checks it. */
export interface Wire<Body = unknown> {
  schema: ZodType<Body>
  /** `text` is the body as it was sent, where large numbers are exact. `upstreams` are the gateway's, by name. */
  read(body: Body, text: string, upstreams: string[]): HookEvent
  /** With no event, as when it could not be read, the answer must be one that stops a tool call. */
  write(answer: HookAnswer, event?: HookEvent): object
  /** What the host's own definition of an agent type says. `cwd` is where the agent started. */
  definitionOf?(type: string, where: { projectDir?: string; configDir?: string; cwd?: string }): AgentDefinition
}

export interface AgentDefinition {
  grants?: Pick<Link, 'grant' | 'self_grant'>
  /** It starts on another machine, where no hook runs. */
  remote?: boolean
}

export type HookEvent = EventContext & EventDetail

export interface EventContext {
  /** The host's own word for the event, which the log keeps. */
  name: string
  sessionId: string
  cwd?: string
  permissionMode?: string
  /** Absent for the main agent. */
  agent?: { id: string; type?: string; launch?: LaunchEvidence }
  projectDir?: string
  /** The folder of the user's own settings for this host. */
  configDir?: string
  /** What `remit runs` needs as `--config`. */
  adminConfig?: string
}

/** What a host reveals of the call that launched an agent. `indirect` means that none did. */
export interface LaunchEvidence {
  id?: string
  description?: string
  indirect?: boolean
}

export type EventDetail =
  | { kind: 'session-start'; source: SessionSource }
  | { kind: 'prompt'; text: string }
  | { kind: 'tool-call'; call: ToolCall }
  | { kind: 'tool-result'; result: ToolResult }
  | { kind: 'agent-start' | 'turn-end' | 'other' }

export type SessionSource = 'new' | 'cleared' | 'compacted' | 'resumed' | 'forked'

/** A call that is about to run. */
export interface ToolCall {
  id?: string
  /** `host` for a built-in tool. */
  server: string
  name: string
  /** It goes to an upstream of this gateway, so the MCP door will decide it. */
  behindRemit: boolean
  arguments: Arguments
  role?: Role
  /** The host can put a question about it to its user. */
  canAsk: boolean
  /** Where the host has the agent write its plan, while it may change nothing else. */
  planFolder?: string
}

/** What a built-in tool does that matters beyond its access. */
export type Role =
  | { kind: 'launch'; type: string; task?: string; description?: string; remote?: boolean }
  /** It may start agents that no launch announces, as a forked skill does. */
  | { kind: 'spawner' }
  | { kind: 'message'; to?: string }
  /** It reads a resource of this upstream. */
  | { kind: 'resource'; server: string; uri: string }

export interface ToolResult {
  callId: string
  failed: boolean
  /** The agent that the host says this call started. */
  startedAgent?: string
  /** No agent will come of this call, other than `startedAgent`. */
  startsNoMore?: boolean
}

/** An empty answer lets the host go on as it would have, with its own permission rules. */
export interface HookAnswer {
  /** Stops the call or the prompt, for this reason. */
  refuse?: string
  /** Puts this question to the user before the call runs. */
  ask?: string
  tellAgent?: string
  tellUser?: string
}
