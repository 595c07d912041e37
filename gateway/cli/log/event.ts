import { LRUCache } from 'lru-cache'
import { type AttributedInput, describeAction, gistOf, isAttributed, isRoutine } from '../../audit/entry.ts'
import type { AdminRecord, DecisionRecord, Envelope, OutcomeRecord } from '../../audit/records.ts'
import { parseExact } from '../../json/exact.ts'
import { isObject, tryParse } from '../../json/value.ts'
import type { Link } from '../../model/chain.ts'
import type { Outcome, Reason } from '../../model/decision.ts'
import { runId } from '../../runs/records.ts'

/** A decision or an admin action, in the terms that `log show` filters and prints. */
export interface LogEvent {
  timestamp: string
  outcome: Outcome | 'admin'
  enforced: boolean
  routine: boolean
  /** Absent when no valid token said who was calling. */
  run?: { name: string; user: string; instruction?: string; id(): string }
  /** From the root to the agent that acted, or that was acted on. */
  chain: Pick<Link, 'agent' | 'type' | 'task' | 'grant'>[]
  launch?: LogEvent['chain'][number]
  action: string
  gist(): string
  reasons: Reason[]
  warnings: Reason[]
  trace?: string
  /** A decision's own id. */
  id?: string
  /** For a screened result, the id of the decision that allowed its call. */
  of?: string
}

const MAX_REMEMBERED_CALLS = 10_000

/** A result's record names only its decision. The function that this returns gives it the run and agent of that one. */
export function attributor(): (event: LogEvent) => LogEvent {
  const calls = new LRUCache<string, Pick<LogEvent, 'run' | 'chain' | 'trace'>>({ max: MAX_REMEMBERED_CALLS })
  return (event) => {
    const { id, of, run, chain, trace } = event
    if (id !== undefined) calls.set(id, { run, chain, trace })
    return of === undefined ? event : { ...event, ...calls.get(of) }
  }
}

/** Returns undefined for a record that is not shown, such as a seal, and `unreadable` for a line that is no record. */
export function readEvent(line: string): LogEvent | 'unreadable' | undefined {
  const record = tryParse(line)
  if (!isObject(record) || typeof record.timestamp !== 'string' || !('seq' in record)) return 'unreadable'
  try {
    if ('decision_id' in record) return fromDecision(record as unknown as DecisionRecord & Envelope, line)
    if (isObject(record.approval_ended)) {
      const { status, id, ...about } = record.approval_ended
      return fromAdmin({ timestamp: record.timestamp, admin: { action: `approval ${status}`, approval: id, ...about } })
    }
    if (isObject(record.access_changed))
      return fromAdmin({ timestamp: record.timestamp, admin: { action: 'access changed', ...record.access_changed } })
    if (isObject(record.screening)) return fromScreening(record as unknown as OutcomeRecord & Envelope)
    return 'admin' in record ? fromAdmin(record as unknown as AdminRecord & Envelope) : undefined
  } catch {
    // Checking each record against a schema would double the time that a large log takes.
    return 'unreadable'
  }
}

function fromDecision(record: DecisionRecord & Envelope, line: string): LogEvent {
  const input = record.input
  const { grant } = (record.input.launch_grants ?? {}) as Pick<Link, 'grant'>
  const reasonOf = ({ rule, message }: Reason): Reason => ({ rule: `${rule}`, message: `${message}` })
  return {
    timestamp: record.timestamp,
    outcome: record.result.outcome,
    enforced: record.enforced,
    routine: isRoutine(record),
    run: isAttributed(input) ? runOf(input) : undefined,
    chain: input.chain?.map(({ agent, type, task, grant }) => ({ agent, type, task, grant })) ?? [],
    launch: input.launch && { ...input.launch, grant },
    action: `${describeAction(input)}`,
    gist: () => gistOf(hasNumber(input.arguments) ? parseExact(line).input : input),
    reasons: record.result.reasons.map(reasonOf),
    warnings: record.result.warnings.map(reasonOf),
    trace: record.trace_id,
    id: record.decision_id,
  }
}

/** It outlives its record, so it must not keep the call's arguments. */
function runOf({ issuer, user, run, instruction }: AttributedInput): LogEvent['run'] {
  return { name: `${run}`, user: `${user}`, instruction, id: () => runId({ issuer, user, run }) }
}

function fromScreening({ timestamp, outcome_of, screening }: OutcomeRecord & Envelope): LogEvent {
  const { action, reasons = [], labels = [] } = screening ?? {}
  const notes = reasons.map(({ rule, message }) => ({ rule: `${rule}`, message: `${message}` }))
  const withheld = action === 'withheld'
  return {
    timestamp,
    outcome: withheld ? 'deny' : 'allow',
    enforced: true,
    routine: false,
    chain: [],
    action: `result ${action}`,
    gist: () => [`of ${outcome_of}`, ...labels.map((it) => `labelled ${it}`)].join(', '),
    reasons: withheld ? notes : [],
    warnings: withheld ? [] : notes,
    of: outcome_of,
  }
}

function fromAdmin({ timestamp, admin }: AdminRecord & Pick<Envelope, 'timestamp'>): LogEvent {
  const { action, run_id: id, run, user, agent, ...details } = admin
  return {
    timestamp,
    outcome: 'admin',
    enforced: true,
    routine: false,
    run: typeof id === 'string' ? { name: `${run}`, user: `${user}`, id: () => id } : undefined,
    chain: Array.isArray(agent) ? agent.map((it) => ({ agent: it })) : [],
    action: `${action}`,
    gist: () => (Object.keys(details).length > 0 ? JSON.stringify(details) : ''),
    reasons: [],
    warnings: [],
  }
}

/** Only a line whose gist shows a number is read a second time, for its digits. */
function hasNumber(args: object | undefined): boolean {
  return Object.values(args ?? {}).some((it) => typeof it === 'number')
}
