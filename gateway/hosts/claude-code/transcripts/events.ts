// What matters in one record of `stream-json` output or of a saved transcript. Neither format is promised to stay as
// it is, so each member is checked, and a record of an unknown shape says nothing.
import { isHostNotification } from '../../../facts/instruction/index.ts'
import { isObject, type JsonObject, valueAt } from '../../../json/value.ts'
import { type CallOutcome, started, stringOf, type TranscriptEvent } from '../../transcripts/events.ts'

const REFUSAL =
  /(Refused|Held) by Remit|No such tool available|\bhook\b|permission to use|requested permissions|tool use was rejected|requires approval/i
const NOT_A_PROMPT = /^\[Request interrupted/
const NOT_A_TOOL = 'DeferredToolPlaceholder'

export function eventsOf(record: JsonObject): TranscriptEvent[] {
  switch (record.type) {
    case 'assistant':
      return blocksOf(valueAt(record, 'message', 'content'), 'tool_use').map((block) => ({
        kind: 'call',
        id: stringOf(block.id) ?? '',
        tool: stringOf(block.name) ?? '',
        input: isObject(block.input) ? block.input : {},
      }))
    case 'user':
      return userEvents(record)
    case 'system':
      return systemEvents(record)
    case 'attachment':
      return attachmentEvents(Object(record.attachment))
    case 'api-request-shape':
      return toolEvents(valueAt(record, 'shape', 'tools'))
    case 'progress':
      return started(record.parentToolUseID, valueAt(record, 'data', 'agentId'))
    default:
      return isObject(record.message) ? [{ kind: 'skipped', what: 'message of an unknown type' }] : []
  }
}

/** Older versions keep a sub-agent's messages inside `agent_progress` records of the main file. */
export function recordWithin(record: JsonObject): JsonObject | undefined {
  const { type, agentId, message } = isObject(record.data) ? record.data : ({} as JsonObject)
  const agent = stringOf(agentId) ?? stringOf(record.parentToolUseID)
  if (type !== 'agent_progress' || !agent || !isObject(message)) return undefined
  const inner = isObject(message.message) ? message : { type: message.role ?? null, message }
  return { timestamp: record.timestamp ?? null, cwd: record.cwd ?? null, ...inner, agentId: agent }
}

function userEvents(record: JsonObject): TranscriptEvent[] {
  const content = valueAt(record, 'message', 'content')
  const results = blocksOf(content, 'tool_result')
  if (results.length === 0) return record.isMeta || record.isSynthetic || record.isCompactSummary ? [] : prompt(content)
  return results.flatMap((block) => [
    { kind: 'result', id: stringOf(block.tool_use_id) ?? '', outcome: outcomeOf(block) },
    ...started(block.tool_use_id, valueAt(record.toolUseResult ?? record.tool_use_result, 'agentId')),
  ])
}

function outcomeOf(result: JsonObject): CallOutcome {
  if (result.is_error !== true) return 'ran'
  const text = textOf(result.content).slice(0, 500)
  // A command that exits with an error has run, whatever it printed.
  return !text.startsWith('Exit code') && REFUSAL.test(text) ? 'refused' : 'failed'
}

function systemEvents(record: JsonObject): TranscriptEvent[] {
  if (record.subtype === 'init') return toolEvents(record.tools)
  if (record.subtype === 'task_started') return started(record.tool_use_id, record.task_id)
  const [call, tool] = [stringOf(record.tool_use_id), stringOf(record.last_tool_name)]
  if (record.subtype !== 'task_progress' || !call || !tool) return []
  return [{ kind: 'progress', call, tool, description: stringOf(record.description) ?? '' }]
}

function attachmentEvents(attachment: JsonObject): TranscriptEvent[] {
  if (attachment.type === 'deferred_tools_delta') return toolEvents(attachment.addedNames)
  if (attachment.type === 'prompt_snapshot') return toolEvents(attachment.tools)
  // What the user typed while the agent was at work.
  return attachment.type === 'queued_command' ? prompt(attachment.prompt) : []
}

function toolEvents(tools: unknown): TranscriptEvent[] {
  if (!Array.isArray(tools)) return []
  const names = tools.flatMap((tool) => stringOf(tool) ?? stringOf(valueAt(tool, 'name')) ?? [])
  return [{ kind: 'tools', names: names.filter((name) => name !== NOT_A_TOOL) }]
}

function prompt(content: unknown): TranscriptEvent[] {
  const text = textOf(content)
  return text.trim() === '' || NOT_A_PROMPT.test(text) || isHostNotification(text) ? [] : [{ kind: 'prompt', text }]
}

function textOf(content: unknown): string {
  return (
    stringOf(content) ??
    blocksOf(content, 'text')
      .flatMap((block) => stringOf(block.text) ?? [])
      .join('\n')
  )
}

function blocksOf(content: unknown, type: string): JsonObject[] {
  return Array.isArray(content) ? content.filter((block) => valueAt(block, 'type') === type) : []
}
