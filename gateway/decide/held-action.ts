// What a person is shown of an action that waits for them.
import type { Masker } from '../audit/masker.ts'
import { ExactNumber, stringifyExact } from '../json/exact.ts'
import { nameOf } from '../model/action.ts'
import { agentPath } from '../model/chain.ts'
import type { Reason } from '../model/decision.ts'
import type { Description } from '../runs/held-actions.ts'
import { replayOf } from './forecast.ts'
import type { Question } from './question.ts'

/** Characters of arguments that lists and notifications carry, and that are kept for the approval's own page. */
const MAX_LISTED = 32 * 1024
const MAX_WHOLE = 1024 * 1024

/** `room` is how many more characters of long arguments the run may keep. */
export function describeHeld(
  question: Question,
  reasons: Reason[],
  masker: Masker,
  now: number,
  room: number,
): Description {
  const { action, caller } = question
  const { issuer, user, run, instruction, chain } = caller.shown
  const shown =
    action.kind === 'launch'
      ? { ...masker.link(action.link), agent: undefined, exp: undefined, findings: question.inspection.findings }
      : question.inspection.masked
  const json = stringifyExact(shown) ?? ''
  const long = json.length > MAX_LISTED
  const held = {
    run_id: caller.runId,
    run,
    issuer,
    user,
    instruction,
    agent: agentPath(chain),
    type: chain.at(-1)?.type,
    task: chain.at(-1)?.task,
    parent_task: chain.length > 2 ? chain.at(-2)?.task : undefined,
    action: masker.text(nameOf(action)),
    ...(long ? shorten(shown, json) : { arguments: shown }),
    reasons: reasons.map((it) => ({ ...it, message: masker.text(it.message) })),
    requested_at: Math.floor(now / 1000),
  }
  const fits = long && json.length <= Math.min(MAX_WHOLE, room)
  return { held, replay: replayOf(question, masker), whole: fits ? { arguments: shown, size: json.length } : undefined }
}

/** Cuts the long values and keeps every key, so that a long `content` cannot push the `path` after it out of sight. */
function shorten(value: unknown, json: string): { arguments: unknown; cut: number } {
  for (const most of [8000, 1000, 100]) {
    let cut = 0
    const clip = (text: string): string => {
      if (text.length <= most) return text
      cut += text.length - most
      return clipped(text, most)
    }
    const walk = (it: unknown, depth: number): unknown => {
      if (typeof it === 'string') return clip(it)
      if (typeof it !== 'object' || it === null || it instanceof ExactNumber) return it
      // A large list or map is cut as text, which leaves room for the keys beside it.
      if (depth > 0) return stringifyExact(it).length <= most ? it : clip(stringifyExact(it))
      return Object.fromEntries(Object.entries(it).map(([key, inner]) => [key, walk(inner, depth + 1)]))
    }
    const shortened = walk(value, 0)
    if (stringifyExact(shortened).length <= MAX_LISTED) return { arguments: shortened, cut }
  }
  return { arguments: clipped(json, MAX_LISTED), cut: json.length - MAX_LISTED }
}

function clipped(text: string, length: number): string {
  return `${text.slice(0, length).toWellFormed()} … (${text.length - length} more characters)`
}
