// What the hook door knows of any host. Each host's wire.ts translates to and from these.
import { hash } from 'node:crypto'
import type { ZodType } from 'zod'
import type { Arguments } from '../model/action.ts'
import { type Link, nameSchema } from '../model/chain.ts'
import type { CommandWord } from '../model/changes.ts'
import type { ConfineOrder } from '../model/confinement.ts'

/** How one host's hook events are read and answered. `Body` is its request, as `schema` checks it. */
export interface Wire<Body = unknown> {
  schema: ZodType<Body>
  /** `text` is the body as it was sent, where large numbers are exact. `upstreams` are the gateway's, by name. */
  read(body: Body, text: string, upstreams: string[]): HookEvent
  /** With no event, as when it could not be read, the answer must be one that stops a tool call. */
  write(answer: HookAnswer, event?: HookEvent): object
  /** What the host's own definition of an agent type says. `cwd` is where the agent started. */
  definitionOf?(type: string, where: Folders & { cwd?: string }): AgentDefinition
  /** The texts of the slash commands or skills that a prompt invokes. */
  commandTexts?(prompt: string, where: Folders): string[]
}

/** A prompt that is exactly this lifts every limit from the user's words. */
export const LIFT_PROMPT = 'remit lift'

/** A model's proxy may pack kilobytes into a call's id. A launch is named after its id, so a long one becomes a digest. */
export function shortCallId(id: string): string {
  return nameSchema.safeParse(id).success ? id : hash('sha256', id)
}

/** Claude Code forgives a launch the spelling of its agent's type. */
export function isSameType(...types: [string | undefined, string | undefined]): boolean {
  const [a, b] = types.map((type) => type?.toLowerCase().replace(/[-_ ]/g, ''))
  return a === b
}

export interface Folders {
  projectDir?: string
  /** The folder of the user's own settings for this host. */
  configDir?: string
  homeDir?: string
}

export interface AgentDefinition {
  grants?: Pick<Link, 'grant' | 'self_grant'>
  /** It starts on another machine, where no hook runs. */
  remote?: boolean
}

export type HookEvent = EventContext & EventDetail

export interface EventContext extends Folders {
  /** The host's own word for the event, which the log keeps. */
  name: string
  sessionId: string
  cwd?: string
  permissionMode?: string
  /** Absent for the main agent. */
  agent?: { id: string; type?: string; launch?: LaunchEvidence }
  /** What the user types to run Remit, and what `remit runs` needs as `--config`. */
  remitCommand?: string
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
  | { kind: 'prompt'; prompt: Prompt }
  /** The host has found which command a prompt invokes. `command` is as the user could have typed it. */
  | { kind: 'command'; prompt: string; command: string }
  | { kind: 'tool-call'; call: ToolCall }
  | { kind: 'tool-result'; result: ToolResult }
  /** `running` has the ids of the agents that are still at work, where the host lists them. */
  | { kind: 'turn-end'; running?: string[]; scheduled: AgentText[] }
  | { kind: 'agent-start' | 'session-end' | 'other' }

export interface Prompt {
  text: string
  /** Absent when the host does not say, and nothing in the text shows it. */
  from?: 'user' | 'host'
  /** The agent whose end it announces. */
  endedAgent?: string
}

/** Text from an agent that may later arrive as a prompt. */
export interface AgentText {
  text: string
  repeats?: boolean
  /** It may arrive in a session that has nothing to do with the sender's. */
  anywhere?: boolean
}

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
  /** Whether the host will itself ask the user about it, or the user's own rules allow it. It may read files. */
  hostChecks(where: Folders): boolean
  sends: AgentText[]
  /** Where the host has the agent write its plan, while it may change nothing else. */
  planFolder?: string
  /** The model may have picked another working folder than the event gives. */
  cwdMayDiffer?: boolean
  /** For a shell command with these simple commands in it. Undefined if it cannot be confined. It may read files. */
  confiner?(where: Folders, commands: CommandWord[][]): Confiner | undefined
}

export type Confiner = (order: ConfineOrder) => Rewrite

/** A command to run in place of the agent's. */
export interface Rewrite {
  command: string
  /** The host is told to allow it. */
  allowed: boolean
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
  /** A call that failed did run, while an interrupted one may not have. */
  outcome: 'done' | 'failed' | 'interrupted'
  /** The agent that this call stopped. */
  stoppedAgent?: string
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
  rewrite?: Rewrite
  tellAgent?: string
  tellUser?: string
}
