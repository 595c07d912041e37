import type { EventEmitter } from 'node:events'
import type {
  AdminRecord,
  ApprovalEndedRecord,
  DecisionRecord,
  DelegationRecord,
  OutcomeRecord,
} from '../audit/records.ts'
import type { Caller } from '../caller/caller.ts'
import type { Action, Trace } from '../model/action.ts'
import type { Approval } from '../model/approval.ts'
import type { RunState } from '../runs/run-state.ts'

export interface Decided {
  record: DecisionRecord
  /** The record as it was written. It is empty for one that was left out of the log. */
  line: string
  /** It is absent when no valid token said who was calling. */
  caller?: Pick<Caller, 'runId' | 'agentKey' | 'shown'>
  /** The run as it was before this decision, if that read it. */
  state?: RunState
  trace?: Trace
}

export interface Settled {
  record: OutcomeRecord
  kind: Action['kind']
  server?: string
}

export type ApprovalChange = 'requested' | 'answered'

export interface Administered {
  record: AdminRecord
  line: string
}

/**
 * What metrics, history and other observers hear. An event about a record follows its writing, and comes before the
 * call is forwarded, so a listener must be quick.
 */
export type Events = EventEmitter<{
  decided: [Decided]
  settled: [Settled]
  admitted: [DelegationRecord]
  administered: [Administered]
  approval: [ApprovalChange, Approval]
  approvalEnded: [{ record: ApprovalEndedRecord; line: string }]
  evaluated: [seconds: number]
  reloaded: [source: 'config' | 'policy', result: 'ok' | 'failed']
}>
