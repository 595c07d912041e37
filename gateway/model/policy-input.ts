import type { HostFacts, Link, UserClaims } from './chain.ts'
import type { Finding } from './finding.ts'
import type { Access, Effect, Grant } from './grant.ts'

/** MCP's tool hints, with MCP's defaults filled in so that a rule never meets an undefined one. */
export interface Annotations {
  readOnlyHint: boolean
  destructiveHint: boolean
  idempotentHint: boolean
  openWorldHint: boolean
}

export interface ToolFacts {
  server: string
  name: string
  access: Access
  annotations: Annotations
  /** From a preset or the operator. The input has them at its top level, with what the arguments add. */
  effects?: Effect[]
  /** JSON Pointers to the arguments that name what it writes on disk. */
  path_arguments?: string[]
}

/** The operator's word on one tool, under `tools.<name>`. */
export interface ToolSettings {
  access?: Access
  labels?: string[]
  effects?: Effect[]
  /** JSON Pointers to the arguments that name what it writes on disk. */
  writes?: string[]
}

/** The same for a tool of an upstream, whose access may depend on an argument. */
export interface UpstreamToolSettings extends ToolSettings {
  when?: AccessCase[]
  /** It may be called though the upstream leaves it out of its list. */
  unlisted?: boolean
}

/** The access of those calls in which an argument has one of some values, or with none listed is given at all. */
export interface AccessCase {
  /** A JSON Pointer. */
  argument: string
  one_of?: (string | number | boolean)[]
  glob?: string[]
  access: Access
  effects?: Effect[]
}

export interface AgentFacts {
  id: string
  type?: string
  /** 0 for the root. */
  depth: number
  /** Its place among its parent's launches, from 1. 0 for the root. */
  number: number
  /** Whole seconds since its first allowed call or launch. */
  age: number
}

/** The `input` of the operator's Rego. */
export interface PolicyInput {
  kind: 'tool' | 'resource' | 'prompt' | 'launch'
  /** The MCP method, the hook event, or the HTTP method and route. */
  method?: string
  /** The upstream that the request was sent to. */
  server?: string
  /** Whole seconds since the epoch. */
  now: number
  /** The issuer of the run's root token. */
  issuer: string
  user: string
  /** Those of the user's claims that the configuration names for the run's issuer. */
  claims?: UserClaims
  run: string
  instruction?: string
  /** The caller. For a launch, the parent. */
  agent: AgentFacts
  /** From the root to `agent`. */
  chain: Link[]
  tool?: Omit<ToolFacts, 'effects' | 'path_arguments'>
  /** Of a tool. */
  effects?: Effect[]
  /** Of a tool: the absolute paths that it is known to create, change or remove. */
  writes?: string[]
  /** `uri` is normalised. For a resource template it is the template. */
  resource?: { server: string; uri: string }
  prompt?: { server: string; name: string }
  /** Of a tool or prompt: `{}` when the call has none, and absent while a list is filtered. */
  arguments?: Record<string, unknown>
  /** The sub-agent that would start. */
  launch?: { agent: string; type?: string; number: number; task?: string; quarantine?: boolean }
  launch_grants?: Pick<Link, 'grant' | 'self_grant'>
  findings: Finding[]
  /** What the caller has read or been told, sorted. */
  labels: string[]
  /** The run's earlier allowed calls, by `server/tool`. Present only for a policy that reads it. */
  calls?: Record<string, number>
  /** For a message to another agent. */
  recipient?: { type?: string; paths?: string[][] }
  /** Present when a host's hook reported the action. */
  host?: HostFacts
}

/** What a `control` action asks for. */
export interface Control {
  start?: Grant
  connect?: string
  disconnect?: string
  end?: string[]
  narrow?: Grant
  words?: string
  lift?: string[]
}

/** The same document for any request, as the decision log records it. One that was refused unread has little but a `kind`. */
export interface InputDocument extends Partial<Omit<PolicyInput, 'kind'>> {
  kind: PolicyInput['kind'] | 'list' | 'session' | 'control' | 'request'
  control?: Control
}
