// Options for the Claude Agent SDK's `query`, which put its tools, MCP servers and sub-agents behind a gateway.
// The types here are the parts of the SDK's own that this touches, so the SDK is no dependency of Remit's.
import { readFile } from 'node:fs/promises'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Agent } from '../sdk/agent.ts'

type HookInput = Record<string, unknown>
type Hook = (input: HookInput) => Promise<object>

interface QueryOptions {
  cwd?: string
  env?: Record<string, string | undefined>
  extraArgs?: Record<string, string | null>
  hooks?: Partial<Record<string, unknown[]>>
  mcpServers?: Record<string, unknown>
}

/** A refusal at these stops the call or the prompt. At any other event it would mean "keep working". */
const BLOCKING = ['PreToolUse', 'PreSkillShellCommand', 'UserPromptSubmit', 'UserPromptExpansion']
const OBSERVED = ['SessionStart', 'PostToolUse', 'PostToolUseFailure', 'SubagentStart', 'SubagentStop', 'Stop']
const ANSWER_KEYS = ['decision', 'reason', 'systemMessage', 'hookSpecificOutput']
const HOOKS_OFF = { flags: ['bare', 'safe-mode'], variables: ['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'] }
/** The gateway holds a call for at most 15 seconds. */
const TIMEOUT_MS = 20_000
const MAX_RESULT_TEXT = 4096

/**
 * Returns your options with Remit's hooks added, and with each of `upstreams` as an MCP server of that name.
 * Every agent of the query is bound by the run's grant, and by the limits that the prompt states.
 *
 * @example
 * const run = await orchestrator.startRun({ user, grant: { access: 'write' } })
 * for await (const message of query({ prompt, options: await remitOptions(run, ['github'], { model }) })) show(message)
 */
export async function remitOptions<Options extends QueryOptions = Record<never, never>>(
  run: Agent,
  upstreams: string[] = [],
  options = {} as Options,
): Promise<Options> {
  const off =
    HOOKS_OFF.flags.find((it) => options.extraArgs?.[it] !== undefined) ??
    HOOKS_OFF.variables.find((it) => /^(1|true|yes|on)$/i.test((options.env ?? process.env)[it] ?? ''))
  if (off) throw new RemitError('invalid-usage', `${off} turns hooks off, so tools would go unchecked. Remove it.`)
  const host = await run.asHost()
  const headers = { Authorization: `Bearer ${host.token}` }
  const servers = upstreams.map((name) => [name, { type: 'http', url: host.mcpUrl(name), headers }])
  const hook = hookOf(host, upstreams, options.cwd ?? process.cwd())
  const hooks = [...BLOCKING, ...OBSERVED].map((event) => [
    event,
    [...(options.hooks?.[event] ?? []), { hooks: [hook], onFailure: BLOCKING.includes(event) ? 'block' : undefined }],
  ])
  return {
    ...options,
    mcpServers: { ...options.mcpServers, ...Object.fromEntries(servers) },
    hooks: { ...options.hooks, ...Object.fromEntries(hooks) },
  }
}

function hookOf(host: Agent, upstreams: string[], projectDir: string): Hook {
  const url = host.mcpUrl('').replace(/mcp\/$/, 'hooks/claude-code')
  // The SDK lets a call run when its hook throws.
  return async (input) => {
    try {
      const { name, source } = Object(input.mcp_server)
      // A server of your own may have an upstream's name. Its calls never reach the MCP door, so the hook decides them.
      const mcp_server = name === undefined ? undefined : { name, source: upstreams.includes(name) ? source : 'direct' }
      const remit = { project_dir: projectDir, mcp_source: 'dynamic', launch: await launchOf(input) }
      const tool_response = input.tool_response && JSON.parse(JSON.stringify(input.tool_response, shorten))
      const body = JSON.stringify({ ...input, mcp_server, tool_response, remit })
      const signal = AbortSignal.timeout(TIMEOUT_MS)
      const response = await host.gatewayFetch(url, { method: 'POST', body, signal, redirect: 'error' })
      const answer = Object(await response.json())
      if (response.status === 200 && Object.keys(answer).every((key) => ANSWER_KEYS.includes(key))) return answer
      const said = answer.hookSpecificOutput?.permissionDecisionReason
      return refusal(input, said ?? `Refused by Remit: ${url} gave no hook's answer (HTTP ${response.status}).`)
    } catch (error) {
      return refusal(input, `Refused by Remit: ${url} cannot be reached (${messageOf(error)}), so nothing may run.`)
    }
  }
}

function refusal({ hook_event_name: hookEventName }: HookInput, reason: string): object {
  if (hookEventName === 'PreToolUse')
    return { hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason: reason } }
  return BLOCKING.includes(String(hookEventName)) ? { decision: 'block', reason } : {}
}

/** Which call launched a sub-agent, from the file that Claude Code keeps on it. */
async function launchOf({ transcript_path: transcript, agent_id: agent }: HookInput): Promise<object | undefined> {
  if (typeof agent !== 'string') return undefined
  try {
    const file = `${String(transcript).replace(/\.jsonl$/, '')}/subagents/agent-${agent}.meta.json`
    const { toolUseId: id, description, spawnDepth } = JSON.parse(await readFile(file, 'utf8'))
    return { id, description, indirect: !id && spawnDepth !== undefined }
  } catch {
    // The gateway then holds the agent to the limits of everyone who may have launched it.
    return undefined
  }
}

/** The gateway needs only a few short fields of a result, which may be larger than it takes. */
function shorten(_: string, value: unknown): unknown {
  if (Array.isArray(value)) return []
  return typeof value === 'string' ? value.slice(0, MAX_RESULT_TEXT) : value
}
