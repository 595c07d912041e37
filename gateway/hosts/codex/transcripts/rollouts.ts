// Codex saves each thread, a sub-agent's too, as `<CODEX_HOME>/sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`.
// The format is not promised to stay as it is, so each member is checked.
import { isHostNotification } from '../../../facts/instruction/index.ts'
import { isObject, type JsonObject, tryParse, valueAt } from '../../../json/value.ts'
import { shellQuote } from '../../../model/text.ts'
import { type CallOutcome, started, stringOf, type TranscriptEvent } from '../../transcripts/events.ts'

/** What the first record of a file says of its thread. */
export interface Thread {
  id: string
  parent?: string
  type?: string
  /** Newer versions answer a launch with this, and not with the thread's id. */
  path?: string
  cwd?: string
}

const SHELLS = ['shell', 'shell_command', 'exec_command', 'local_shell', 'container.exec']
/** What these do is in a script or a running program, and not in the record of the call. */
const OPAQUE = ['exec', 'js_repl', 'write_stdin']
const REFUSAL = /(?:Refused|Held) by Remit|blocked by \w+ hook|rejected by user|patch rejected/i

export function threadOf(record: JsonObject): Thread | undefined {
  const meta = record.type === 'session_meta' && isObject(record.payload) ? record.payload : {}
  const id = stringOf(meta.id)
  const about = (key: string) => stringOf(valueAt(meta, 'source', 'subagent', 'thread_spawn', key) ?? meta[key])
  if (!id) return undefined
  return {
    id,
    parent: about('parent_thread_id'),
    type: about('agent_role'),
    path: about('agent_path'),
    cwd: about('cwd'),
  }
}

export function rolloutEventsOf({ type, payload }: JsonObject): TranscriptEvent[] {
  if (type !== 'response_item' || !isObject(payload)) return []
  const id = stringOf(payload.call_id) ?? ''
  switch (payload.type) {
    case 'message':
      return payload.role === 'user' ? promptsOf(payload.content) : []
    case 'function_call': {
      const input = tryParse(stringOf(payload.arguments) ?? '')
      return [callOf(id, nameOf(payload), isObject(input) ? input : {})]
    }
    case 'custom_tool_call':
      return [callOf(id, nameOf(payload), { command: stringOf(payload.input) ?? '' })]
    case 'local_shell_call':
      return [callOf(id, 'shell', isObject(payload.action) ? payload.action : {})]
    case 'function_call_output':
    case 'custom_tool_call_output': {
      const text = textsOf(payload.output).join('\n').slice(0, 2000)
      const answer = tryParse(text)
      const agent = valueAt(answer, 'agent_id') ?? valueAt(answer, 'task_name')
      return [{ kind: 'result', id, outcome: outcomeOf(text) }, ...started(id, agent)]
    }
    default:
      return []
  }
}

function nameOf({ name, namespace }: JsonObject): string {
  const server = stringOf(namespace)
  return `${server?.startsWith('mcp__') ? `${server.replace(/_+$/, '')}__` : ''}${stringOf(name) ?? ''}`
}

/** Under the names that Codex's hooks give its tools. */
function callOf(id: string, tool: string, input: JsonObject): TranscriptEvent {
  if (OPAQUE.includes(tool)) return { kind: 'skipped', what: `Codex ${tool} call` }
  if (tool === 'spawn_agent') {
    const launch = { prompt: input.message ?? null, subagent_type: input.agent_type ?? 'default' }
    return { kind: 'call', id, tool: 'Agent', input: launch }
  }
  if (tool === 'apply_patch') return { kind: 'call', id, tool, input: { command: input.command ?? input.input ?? '' } }
  if (!SHELLS.includes(tool)) return { kind: 'call', id, tool, input }
  const given = input.cmd ?? input.command
  const words = Array.isArray(given) ? given.map((word) => stringOf(word) ?? '') : undefined
  const command = words && (/^-l?c$/.test(words[1] ?? '') ? words[2] : words.map(shellQuote).join(' '))
  return {
    kind: 'call',
    id,
    tool: 'Bash',
    input: { command: command ?? stringOf(given) ?? '' },
    cwd: stringOf(input.workdir),
  }
}

function outcomeOf(text: string): CallOutcome {
  // A command that exits with an error has run, whatever it printed.
  if (/^(?:Exit code|Chunk ID|Wall time|\{"output")/.test(text)) return 'ran'
  return REFUSAL.test(text.slice(0, 500)) ? 'refused' : /^apply_patch verification failed/.test(text) ? 'failed' : 'ran'
}

/** Codex sends its own context and the project's AGENTS.md as the user's messages too. */
function promptsOf(content: unknown): TranscriptEvent[] {
  const own = (text: string): boolean =>
    !isHostNotification(text) && !/^(?:# AGENTS\.md instructions|<[a-z_ ]+>)/.test(text)
  const text = textsOf(content).filter(own).join('\n')
  return text.trim() ? [{ kind: 'prompt', text }] : []
}

function textsOf(content: unknown): string[] {
  return [content].flat().flatMap((part) => stringOf(part) ?? stringOf(valueAt(part, 'text')) ?? [])
}
