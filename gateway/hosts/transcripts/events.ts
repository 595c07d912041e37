// What a session needs from a transcript. Each host's reader turns its own records into these.
import type { JsonObject } from '../../json/value.ts'

export type CallOutcome = 'ran' | 'refused' | 'failed' | 'unknown'

export type TranscriptEvent =
  | { kind: 'prompt'; text: string }
  | { kind: 'call'; id: string; tool: string; input: JsonObject; cwd?: string }
  /** Something that may be a call, and cannot be judged. */
  | { kind: 'skipped'; what: string }
  | { kind: 'result'; id: string; outcome: CallOutcome }
  | { kind: 'tools'; names: string[] }
  /** Pairs a launch with the agent that it started. */
  | { kind: 'started'; call: string; agent: string }
  /** All that a stream shows of some sub-agents' calls. */
  | { kind: 'progress'; call: string; tool: string; description: string }

export function stringOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined
}

export function started(call: unknown, agent: unknown): TranscriptEvent[] {
  return typeof call === 'string' && typeof agent === 'string' ? [{ kind: 'started', call, agent }] : []
}
