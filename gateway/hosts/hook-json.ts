// The JSON hook format that Claude Code began and Codex took up. Each one's wire.ts supplies what differs.
import { z } from 'zod'
import { Refusal } from '../http/refusal.ts'
import { textAt } from '../json/text.ts'
import { isObject, type JsonObject } from '../json/value.ts'
import { type Arguments, HOST_SERVER, NO_ARGUMENTS } from '../model/action.ts'
import { nameSchema, proseSchema } from '../model/chain.ts'
import { plainString } from '../model/grant.ts'
import type { EventDetail, HookAnswer, HookEvent, Role, ToolCall, ToolResult, Wire } from './event.ts'
import { findUpstream, parseMcpName } from './mcp-names.ts'

const path = plainString.max(4096)
const name = nameSchema.nullish().transform((it) => it ?? undefined)

/** What `remit hook` adds to an event, from the host's machine. */
const contextSchema = z.object({
  project_dir: path.optional(),
  /** Holds the user's own `agents` folder. */
  config_dir: path.optional(),
  /** What `remit runs lift` needs as `--config`. */
  admin_config: path.optional(),
  /** The `mcp_server.source` of the servers that lead to this gateway. */
  mcp_source: name,
  /** From the file that Claude Code keeps on each sub-agent. */
  launch: z.object({ id: name, description: proseSchema.optional(), indirect: z.boolean().optional() }).optional(),
})

/** Hosts add fields with each release, so unknown ones are dropped. */
const schema = z.object({
  hook_event_name: nameSchema,
  session_id: nameSchema,
  cwd: path.optional(),
  permission_mode: name,
  agent_id: name,
  agent_type: plainString.max(256).nullish(),
  source: name,
  prompt: proseSchema.optional(),
  tool_name: plainString.min(1).max(1024).optional(),
  tool_input: z.unknown().optional(),
  tool_response: z.unknown().optional(),
  tool_use_id: name,
  mcp_server: z.object({ name: nameSchema, source: name }).nullish(),
  remit: contextSchema.optional(),
})

export type HookJson = z.output<typeof schema>

interface Dialect {
  /** The host can put a question to its user. */
  canAsk: boolean
  /** A built-in tool's name, as grants and the tool table know it. */
  toolName(reported: string): string
  roleOf(tool: string, input: JsonObject): Role | undefined
  resultOf(body: HookJson): Pick<ToolResult, 'startedAgent' | 'startsNoMore'>
  planFolder?(body: HookJson): string | undefined
}

const SOURCES = new Map([
  ['startup', 'new'],
  ['clear', 'cleared'],
  ['compact', 'compacted'],
  ['resume', 'resumed'],
] as const)

export function hookJsonWire(dialect: Dialect): Wire<HookJson> {
  return {
    schema,
    read: (body, text, upstreams) => ({
      name: body.hook_event_name,
      sessionId: body.session_id,
      cwd: body.cwd,
      permissionMode: body.permission_mode,
      // Under `claude --agent` the main agent has a type too, so only an id marks a sub-agent.
      agent: body.agent_id
        ? { id: body.agent_id, type: body.agent_type || undefined, launch: body.remit?.launch }
        : undefined,
      projectDir: body.remit?.project_dir,
      configDir: body.remit?.config_dir,
      adminConfig: body.remit?.admin_config,
      ...detailOf(dialect, body, text, upstreams),
    }),
    write,
  }
}

function detailOf(dialect: Dialect, body: HookJson, text: string, upstreams: string[]): EventDetail {
  switch (body.hook_event_name) {
    case 'SessionStart':
      // A source that is new to us is taken for a fork, which keeps the limits of earlier sessions.
      return { kind: 'session-start', source: SOURCES.get(body.source as never) ?? 'forked' }
    case 'UserPromptSubmit':
      return { kind: 'prompt', text: body.prompt ?? '' }
    case 'PreToolUse':
    case 'PreSkillShellCommand':
      return { kind: 'tool-call', call: callOf(dialect, body, text, upstreams) }
    case 'PostToolUse':
    case 'PostToolUseFailure': {
      const { tool_use_id: callId, hook_event_name: name } = body
      if (callId === undefined) return { kind: 'other' }
      return { kind: 'tool-result', result: { callId, failed: name !== 'PostToolUse', ...dialect.resultOf(body) } }
    }
    case 'SubagentStart':
      return { kind: 'agent-start' }
    case 'Stop':
    case 'SubagentStop':
      return { kind: 'turn-end' }
    default:
      return { kind: 'other' }
  }
}

function callOf(dialect: Dialect, body: HookJson, text: string, upstreams: string[]): ToolCall {
  const { tool_name: reported, mcp_server: server, remit } = body
  if (reported === undefined) throw new Refusal(200, 'invalid-request', 'The event has no tool_name.')
  const canAsk = dialect.canAsk && body.hook_event_name === 'PreToolUse'
  const call = { id: body.tool_use_id, arguments: argumentsOf(body, text), canAsk }
  // A server from other settings than Remit's may have an upstream's name, and its calls never reach the MCP door.
  const shadowed = server?.source !== undefined && remit?.mcp_source !== undefined && server.source !== remit.mcp_source
  const mcp = parseMcpName(reported, server?.name, shadowed ? [] : upstreams)
  if (mcp) return { ...call, ...mcp }
  const name = dialect.toolName(reported)
  let role = dialect.roleOf(name, call.arguments.value)
  if (role?.kind === 'resource') {
    const upstream = findUpstream(role.server, upstreams)
    role = upstream === undefined ? undefined : { ...role, server: upstream }
  }
  return { ...call, server: HOST_SERVER, name, behindRemit: false, role, planFolder: dialect.planFolder?.(body) }
}

function argumentsOf({ tool_input: value }: HookJson, text: string): Arguments {
  if (value === undefined || value === null) return NO_ARGUMENTS
  if (isObject(value)) return { value, json: textAt(text, ['tool_input']) ?? '{}' }
  return { value: { input: value }, json: `{"input":${textAt(text, ['tool_input'])}}` }
}

/** It never says `allow`, which would skip the host's own permission prompt. */
function write({ refuse, ask, tellAgent, tellUser }: HookAnswer, event?: HookEvent): object {
  const hookEventName = event?.name ?? 'PreToolUse'
  if (hookEventName === 'PreToolUse' && (refuse ?? ask)) {
    const permission = { permissionDecision: refuse ? 'deny' : 'ask', permissionDecisionReason: refuse ?? ask }
    return { systemMessage: tellUser, hookSpecificOutput: { hookEventName, ...permission } }
  }
  // Blocking any other event, such as the end of a turn, would make the agent go on.
  if (refuse && (event?.kind === 'prompt' || event?.kind === 'tool-call')) return { decision: 'block', reason: refuse }
  const takesContext = tellAgent && hookEventName !== 'PreSkillShellCommand'
  return {
    systemMessage: refuse ?? tellUser,
    hookSpecificOutput: takesContext ? { hookEventName, additionalContext: tellAgent } : undefined,
  }
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value.toWellFormed() : undefined
}

export function resourceRole({ server, uri }: JsonObject): Role | undefined {
  return typeof server === 'string' && typeof uri === 'string' ? { kind: 'resource', server, uri } : undefined
}
