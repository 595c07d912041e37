// What an allowed action leaves in its run for later decisions to read: labels, and the count of calls by tool.

import { type Action, nameOf } from '../model/action.ts'
import { agentPath, type Chain, lastLink } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import type { HeldLabel } from '../model/labels.ts'
import { giveLabels, giveLabelsToAll } from '../runs/labels.ts'
import { fields } from '../runs/records.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Question } from './question.ts'

const MAX_CALL_NAME = 200
/** The counts go whole into each policy input and each record. */
const MAX_COUNTED_TOOLS = 1000

/** The labels as an agent will hold them, each naming the call. `call` has been masked. */
export function broughtBy(labels: readonly string[], chain: Chain, call: string, decision: string): HeldLabel[] {
  const origin = { agent: lastLink(chain).agent, call: call.slice(0, MAX_CALL_NAME).toWellFormed(), decision }
  return labels.map((label) => ({ label, ...origin }))
}

/** Whether `moveLabels` has anything to do. Most actions have not, and pay for no promise. */
export function movesLabels(action: Action, state: RunState): boolean {
  if (action.brings?.length) return true
  return state.labels.length > 0 && (action.kind === 'launch' || (action.kind === 'tool' && !!action.recipient))
}

/**
 * Stages the labels that an allowed action moves. A tool's own labels are taken here, in the commit that admits the call,
 * so they bind before any part of its answer exists, whichever gateway decides next and whatever becomes of this one.
 */
export async function moveLabels(question: Question, state: RunState, mask: (text: string) => string): Promise<void> {
  const { action, caller, id } = question
  const { draft, labels } = state
  const path = agentPath(caller.chain)
  if (action.brings) await giveLabels(draft, path, broughtBy(action.brings, caller.chain, mask(nameOf(action)), id))
  // A renewal that hands something over is a message from the parent.
  if (action.kind === 'launch' && question.handsOver) await giveLabels(draft, path, labels)
  if (action.kind !== 'tool' || !action.recipient) return
  const { paths } = action.recipient
  if (!paths) giveLabelsToAll(draft, labels)
  for (const recipient of paths ?? []) await giveLabels(draft, recipient, labels)
}

/** Stages one more call of a tool, if the counts were read. They are one field, so parallel calls each see the others. */
export function countCall(action: Action, state: RunState): void {
  const calls = state.toolCalls
  if (!calls || action.kind !== 'tool') return
  const name = nameOf(action).slice(0, MAX_CALL_NAME).toWellFormed()
  calls[name] = (calls[name] ?? 0) + 1
  if (Object.keys(calls).length > MAX_COUNTED_TOOLS)
    throw new RemitError('invalid-policy', `input.calls counts at most ${MAX_COUNTED_TOOLS} different tools in a run.`)
  state.draft.put(fields.toolCalls, calls)
}
