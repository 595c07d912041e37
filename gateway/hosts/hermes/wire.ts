// Remit's plugin reports Hermes's events in the JSON hook format, and each task of a batch as a launch of its own.
import type { JsonObject } from '../../json/value.ts'
import { shellQuote } from '../../model/text.ts'
import type { ToolCall, Wire } from '../event.ts'
import { type HookJson, hookJsonWire, textOf } from '../hook-json.ts'

/** The prompts that Hermes writes by itself, which it reports as it does a typed one. */
const MACHINE_MADE =
  /^(\[(ASYNC DELEGATION |IMPORTANT: (Background process|Watch|MCP servers)|Continuing toward )|Review the conversation above and (consider saving to memory|update the skill library|update two things:))/
const PATCH_HEADER = /^\*\*\*\s*(Add|Update|Delete|Move)\s+File:(.*)$/
/** Python takes each of these for white space within a line, and JavaScript does not. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters in question
const PYTHON_SPACE = /[\r\x1c-\x1f\x85\u2028\u2029]/g

const json = hookJsonWire({
  canAsk: false,
  // Grants name no host, and Codex has a `send_message` that only reaches another agent.
  toolName: (reported) => (reported === 'send_message' ? 'send_chat_message' : reported),
  roleOf: (tool, { role, goal }) =>
    tool === 'delegate_task' ? { kind: 'launch', type: textOf(role) ?? 'leaf', task: textOf(goal) } : undefined,
  resultOf: ({ tool_response: agent }) => ({ startedAgent: textOf(agent) }),
  textsSentBy: () => [],
  // Hermes asks only about shell commands that match its list of dangerous ones.
  checks: () => false,
})

export const wire: Wire<HookJson> = {
  ...json,
  read(body, text, upstreams) {
    const event = json.read(body, text, upstreams)
    if (event.kind === 'tool-call') return { ...event, call: restate(event.call) }
    if (event.kind !== 'prompt' || !MACHINE_MADE.test(event.prompt.text)) return event
    return { ...event, prompt: { ...event.prompt, from: 'host' } }
  },
}

/** Puts a call in the terms that the tool table and the tickets use. */
function restate(call: ToolCall): ToolCall {
  const { server, name, behindRemit, arguments: args } = call
  const { uri } = args.value
  if (behindRemit && name === 'read_resource' && typeof uri === 'string')
    return { ...call, behindRemit: false, role: { kind: 'resource', server, uri } }
  const value = server === 'host' ? judgedArguments(name, args.value) : undefined
  return value ? { ...call, arguments: { value, json: JSON.stringify(value) } } : call
}

function judgedArguments(tool: string, input: JsonObject): JsonObject | undefined {
  // A script is judged as the same script would be in the terminal.
  if (tool === 'execute_code') return { command: `python3 -c ${shellQuote(String(input.code))}` }
  if (tool !== 'patch' || input.mode !== 'patch') return undefined
  // In this mode Hermes ignores `path`.
  return { mode: 'patch', patch: String(input.patch).split('\n').map(asCodexLine).join('\n') }
}

/** Hermes takes looser headers in a patch than Codex does, and one that moves a file. */
function asCodexLine(line: string): string {
  const [, verb, named = ''] = PATCH_HEADER.exec(line.replace(PYTHON_SPACE, ' ')) ?? []
  if (!verb) return line
  const paths = named.trim()
  const arrow = verb === 'Move' ? paths.indexOf('->', 1) : -1
  if (arrow < 0) return `*** ${verb} File: ${paths}`
  return `*** Update File: ${paths.slice(0, arrow).trim()}\n*** Move to: ${paths.slice(arrow + 2).trim()}`
}
