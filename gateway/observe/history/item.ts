import { clipText, describeAction, gistOf, isRoutine } from '../../audit/entry.ts'
import type { ShownPrincipal } from '../../audit/masker.ts'
import type { ApprovalEndedRecord, DecisionRecord } from '../../audit/records.ts'
import { agentKeyOf } from '../../caller/caller.ts'
import type { Administered, Decided } from '../../decide/events.ts'
import { printExact } from '../../json/exact.ts'
import { agentPath, type Link } from '../../model/chain.ts'
import type { Grant } from '../../model/grant.ts'
import type { Entry } from '../shapes.ts'

/** An array, so that a search of its JSON meets no key. */
export type RunAbout = [run: string, user: string, instruction: string | null, issuer: string]

/** Enough to draw an agent that the store has never admitted. */
export interface AgentAbout {
  path: string[]
  type?: string
  task?: string
  grant?: Pick<Grant, 'access' | 'max_calls'>
}

/** One record on its way into the history. */
export interface Item {
  runId: string
  agentKey: string
  /** It is absent for an operator's action. */
  who?: ShownPrincipal
  entry: Entry
  line: string
}

const MAX_LINE = 64 * 1024
const MAX_INSTRUCTION = 8000
const MAX_TEXT = 300

/** The history keeps the start of a caller's `agentKey`. */
const KEY_LENGTH = 16

export function historyKeyOf(runId: string, path: readonly string[]): string {
  return agentKeyOf(runId, path).slice(0, KEY_LENGTH)
}

/** Undefined for what is routine, or belongs to no run. */
export function decisionItem({ record, line, caller }: Decided, at: number): Item | undefined {
  const input = record.input
  if (!caller || isRoutine(record)) return undefined
  const { outcome, reasons, warnings, approval } = record.result
  const why = reasons[0] ?? warnings[0]
  const { runId, agentKey, shown: who } = caller
  const entry: Entry = {
    n: 0,
    id: record.decision_id,
    at,
    outcome,
    observed: record.enforced ? undefined : true,
    approved: outcome === 'allow' && approval ? true : undefined,
    prompted: outcome === 'ask' && !approval && record.enforced ? true : undefined,
    agent: who.chain.at(-1)?.agent,
    action: clipText(describeAction(input), MAX_TEXT),
    gist: gistOf(input),
    rule: why && clipText(why.rule, MAX_TEXT),
    message: why && clipText(why.message, MAX_TEXT),
  }
  return {
    runId,
    agentKey: agentKey.slice(0, KEY_LENGTH),
    who,
    entry,
    line: line.length > MAX_LINE ? shortened(record) : line,
  }
}

export function adminItem({ record: { admin }, line }: Administered, at: number): Item | undefined {
  const { run_id: runId, action, agent, held, grant, narrowing, scope, attempted, by, reason } = admin
  if (typeof runId !== 'string') return undefined
  const path = Array.isArray(agent) ? agent.map(String) : undefined
  const subject =
    held ?? narrowing ?? admin.label ?? (grant ? JSON.stringify(grant) : (path?.at(-1) ?? 'the whole run'))
  const reach = scope === 'agent' ? ', and later calls that the same rules hold' : ''
  const gist = clipText(`${subject}${reach}${reason ? `: ${reason}` : ''}`, MAX_TEXT)
  const entry: Entry = {
    n: 0,
    at,
    outcome: 'admin',
    by: typeof by === 'string' ? by : undefined,
    agent: path?.at(-1),
    action: attempted ? `${attempted} failed` : action,
    gist,
  }
  return { runId, agentKey: path ? historyKeyOf(runId, path) : '', entry, line }
}

/** It is listed as an action of the gateway's own. */
export function approvalEndedItem(
  { approval_ended: it }: ApprovalEndedRecord,
  line: string,
  at: number,
): Item | undefined {
  return adminItem({ record: { admin: { ...it, action: `approval ${it.status}`, by: 'Remit' } }, line }, at)
}

export function runAbout({ run, user, instruction, issuer }: ShownPrincipal): RunAbout {
  return [run, user, instruction ? clipText(instruction, MAX_INSTRUCTION) : null, issuer]
}

export function agentAbout({ chain }: ShownPrincipal): AgentAbout {
  const { type, task, grant }: Partial<Link> = chain.at(-1) ?? {}
  const limits = grant && { access: grant.access, max_calls: grant.max_calls }
  return { path: agentPath(chain), type, task: task && clipText(task, MAX_TEXT), grant: limits }
}

function shortened({ decision_id, trace_id, input, result, bundles }: DecisionRecord): string {
  const kept = { decision_id, trace_id, bundles, shortened: true }
  const cut = (_: string, value: unknown): unknown => {
    if (typeof value === 'string') return clipText(value, 2000)
    return Array.isArray(value) ? value.slice(0, 50) : value
  }
  for (const args of [input.arguments, undefined]) {
    const line = printExact(() => JSON.stringify({ ...kept, input: { ...input, arguments: args }, result }, cut))
    if (line.length <= MAX_LINE) return `${line}\n`
  }
  return `${JSON.stringify(kept)}\n`
}
