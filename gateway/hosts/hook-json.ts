// The JSON hook format that Claude Code began and Codex took up. Each one's wire.ts supplies what differs.
import { z } from 'zod'
import { isHostNotification } from '../facts/instruction/own-words.ts'
import { Refusal } from '../http/refusal.ts'
import { textAt } from '../json/text.ts'
import { isObject, type JsonObject, valueAt } from '../json/value.ts'
import { type Arguments, HOST_SERVER, NO_ARGUMENTS } from '../model/action.ts'
import { nameSchema, proseSchema } from '../model/chain.ts'
import type { CommandWord } from '../model/changes.ts'
import { plainString } from '../model/grant.ts'
import { MAX_CONFINED_BYTES } from './confine/command.ts'
import type {
  AgentText,
  Confiner,
  EventDetail,
  Folders,
  HookAnswer,
  HookEvent,
  Prompt,
  Role,
  ToolCall,
  ToolResult,
  Wire,
} from './event.ts'
import { LIFT_PROMPT, shortCallId } from './event.ts'
import { findUpstream, parseMcpName } from './mcp-names.ts'

const path = plainString.max(4096)
const name = nameSchema.nullish().transform((it) => it ?? undefined)
const callId = plainString
  .min(1)
  .nullish()
  .transform((it) => (it ? shortCallId(it) : undefined))

/** What `remit hook` adds to an event, from the host's machine. */
const contextSchema = z.object({
  project_dir: path.optional(),
  /** Holds the user's own `agents` folder. */
  config_dir: path.optional(),
  home_dir: path.optional(),
  /** What the user types to run Remit, and what `remit runs` needs as `--config`. */
  command: path.optional(),
  admin_config: path.optional(),
  /** The script that runs a command in a sandbox. Only `remit exec` and `remit setup` provide one. */
  confine: path.optional(),
  /** The `mcp_server.source` of the servers that lead to this gateway. */
  mcp_source: name,
  /** From the file that Claude Code keeps on each sub-agent. */
  launch: z.object({ id: callId, description: proseSchema.optional(), indirect: z.boolean().optional() }).optional(),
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
  command_name: z.unknown().optional(),
  command_args: z.unknown().optional(),
  is_interrupt: z.unknown().optional(),
  background_tasks: z.unknown().optional(),
  session_crons: z.unknown().optional(),
  tool_name: plainString.min(1).max(1024).optional(),
  tool_input: z.unknown().optional(),
  tool_response: z.unknown().optional(),
  tool_use_id: callId,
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
  resultOf(body: HookJson): Pick<ToolResult, 'startedAgent' | 'startsNoMore' | 'stoppedAgent'>
  textsSentBy(tool: string, input: JsonObject): AgentText[]
  checks(body: HookJson, where: Folders): boolean
  planFolder?(body: HookJson): string | undefined
  /** The hook leaves out the folder that the model picked for a command. */
  hidesFolder?: boolean
  confine?: Confining
}

export type Confining = (call: {
  wrapper: string
  tool: string
  command: string
  commands: CommandWord[][]
  folders: Folders
}) => Confiner | undefined

/**
 * Prompts that a host writes by itself: a message in its envelope, under any header, or one of its known frames.
 * A `<channel>` with no `source` is RSS that the user has pasted.
 */
const MACHINE_MADE =
  /^[ \t]*<(task-notification|cross-session-message|teammate-message|agent-message|channel(?=\s[^>\n]{0,200}\bsource=)|subagent_notification|codex_internal_context|hook_prompt)[\s>]|<\/(task-notification|cross-session-message)>|^\[[A-Z -]{1,60}NOT USER INPUT\]|^(Another Claude session sent a message|Stop hook feedback:|# Autonomous loop |# \/loop tick|The following one-shot scheduled task|<<(autonomous-loop|loop\.md))/m
/** Claude Code keeps at most 50 scheduled tasks. */
const MAX_SCHEDULED = 100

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
      homeDir: body.remit?.home_dir,
      remitCommand: body.remit?.command,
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
      return { kind: 'prompt', prompt: promptOf(body) }
    case 'UserPromptExpansion': {
      const command = `/${textOf(body.command_name) ?? ''} ${textOf(body.command_args) ?? ''}`
      return { kind: 'command', prompt: body.prompt ?? '', command }
    }
    case 'SessionEnd':
      return { kind: 'session-end' }
    case 'PreToolUse':
    case 'PreSkillShellCommand':
      return { kind: 'tool-call', call: callOf(dialect, body, text, upstreams) }
    case 'PostToolUse':
    case 'PostToolUseFailure': {
      const { tool_use_id: callId, hook_event_name: name } = body
      if (callId === undefined) return { kind: 'other' }
      const outcome = name === 'PostToolUse' ? 'done' : body.is_interrupt ? 'interrupted' : 'failed'
      return { kind: 'tool-result', result: { callId, outcome, ...dialect.resultOf(body) } }
    }
    case 'SubagentStart':
      return { kind: 'agent-start' }
    case 'Stop':
    case 'SubagentStop':
      return turnEndOf(body)
    default:
      return { kind: 'other' }
  }
}

function promptOf({ prompt: text = '', source }: HookJson): Prompt {
  const endedAgent =
    /<task-notification>\s*<task-id>([\w-]{1,256})<\/task-id>(?:\s*<[\w-]+>[^<]*<\/[\w-]+>){0,4}?\s*<status>(?:killed|failed|stopped)</.exec(
      text,
    )?.[1]
  const typed = source === undefined || source === 'user' || source === 'sdk'
  if (!typed || isHostNotification(text) || MACHINE_MADE.test(text)) return { text, from: 'host', endedAgent }
  // A program that an agent starts would have `sdk` for its source too.
  return { text, from: source === 'user' ? 'user' : undefined }
}

function turnEndOf({ background_tasks: tasks, session_crons: crons, agent_id: agent }: HookJson): EventDetail {
  const running = Array.isArray(tasks) && !agent ? tasks.map((it) => String(valueAt(it, 'id'))) : undefined
  const scheduled = (Array.isArray(crons) ? crons.slice(0, MAX_SCHEDULED) : []).flatMap((it) =>
    agentText(valueAt(it, 'prompt'), { repeats: valueAt(it, 'recurring') === true }),
  )
  return { kind: 'turn-end', running, scheduled }
}

/** A shell can start a host on this very session, or type into its terminal. This sees only the plain way to do so. */
function typedByShell(command: unknown): AgentText[] {
  const tries =
    typeof command === 'string' &&
    command.includes(LIFT_PROMPT) &&
    /\b(claude|codex|hermes|tmux|screen)\b/.test(command)
  return tries ? [{ text: LIFT_PROMPT, anywhere: true }] : []
}

export function agentText(value: unknown, how: Omit<AgentText, 'text'> = {}): AgentText[] {
  const text = textOf(value)
  return text === undefined ? [] : [{ text, ...how }]
}

function callOf(dialect: Dialect, body: HookJson, text: string, upstreams: string[]): ToolCall {
  const { tool_name: reported, mcp_server: server, remit } = body
  if (reported === undefined) throw new Refusal(200, 'invalid-request', 'The event has no tool_name.')
  const canAsk = dialect.canAsk && body.hook_event_name === 'PreToolUse'
  const args = argumentsOf(body, text)
  const name = dialect.toolName(reported)
  const hostChecks = (where: Folders): boolean => dialect.checks(body, where)
  const sends = [...dialect.textsSentBy(name, args.value), ...typedByShell(args.value.command)]
  const call = { id: body.tool_use_id, arguments: args, canAsk, hostChecks, sends }
  // A server from other settings than Remit's may have an upstream's name, and its calls never reach the MCP door.
  const shadowed = server?.source !== undefined && remit?.mcp_source !== undefined && server.source !== remit.mcp_source
  const mcp = parseMcpName(reported, server?.name, shadowed ? [] : upstreams)
  if (mcp) return { ...call, ...mcp }
  let role = dialect.roleOf(name, call.arguments.value)
  if (role?.kind === 'resource') {
    const upstream = findUpstream(role.server, upstreams)
    role = upstream === undefined ? undefined : { ...role, server: upstream }
  }
  const confiner: ToolCall['confiner'] = (folders, commands) => {
    const [wrapper, { command }] = [remit?.confine, args.value]
    const fits = typeof command === 'string' && Buffer.byteLength(command) <= MAX_CONFINED_BYTES
    if (!wrapper || !fits || body.hook_event_name !== 'PreToolUse') return undefined
    return dialect.confine?.({ wrapper, tool: name, command, commands, folders })
  }
  const where = { planFolder: dialect.planFolder?.(body), cwdMayDiffer: dialect.hidesFolder }
  return { ...call, ...where, server: HOST_SERVER, name, behindRemit: false, role, confiner }
}

function argumentsOf({ tool_input: value }: HookJson, text: string): Arguments {
  if (value === undefined || value === null) return NO_ARGUMENTS
  if (isObject(value)) return { value, json: textAt(text, ['tool_input']) ?? '{}' }
  return { value: { input: value }, json: `{"input":${textAt(text, ['tool_input'])}}` }
}

/** `allow` would skip the host's own permission prompt, so only a rewrite that needs it says so. */
function write({ refuse, ask, rewrite, tellAgent, tellUser }: HookAnswer, event?: HookEvent): object {
  const hookEventName = event?.name ?? 'PreToolUse'
  if (rewrite && !refuse && event?.kind === 'tool-call') {
    const updatedInput = { ...event.call.arguments.value, command: rewrite.command }
    const permission = {
      permissionDecision: ask ? 'ask' : rewrite.allowed ? 'allow' : undefined,
      permissionDecisionReason: ask,
    }
    return {
      systemMessage: tellUser,
      hookSpecificOutput: { hookEventName, ...permission, updatedInput, additionalContext: tellAgent },
    }
  }
  if (hookEventName === 'PreToolUse' && (refuse ?? ask)) {
    const permission = { permissionDecision: refuse ? 'deny' : 'ask', permissionDecisionReason: refuse ?? ask }
    return { systemMessage: tellUser, hookSpecificOutput: { hookEventName, ...permission } }
  }
  // Blocking any other event, such as the end of a turn, would make the agent go on.
  if (refuse && ['prompt', 'command', 'tool-call'].includes(event?.kind ?? ''))
    return { decision: 'block', reason: refuse }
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
