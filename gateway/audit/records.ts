import type { Approval } from '../model/approval.ts'
import type { Link } from '../model/chain.ts'
import type { Decision, Reason } from '../model/decision.ts'
import type { Access } from '../model/grant.ts'
import type { Screening } from '../model/labels.ts'
import type { InputDocument } from '../model/policy-input.ts'

/** The `prev_hash` of a chain's first record. */
export const FIRST_HASH: string = '0'.repeat(64)

/** What every line of the decision log has. */
export interface Envelope {
  timestamp: string
  /** `id` names the process, and so the hash chain. */
  labels: { app: 'remit'; version: string; id: string }
  /** From 1 in each chain. */
  seq: number
  /** The SHA-256 of the chain's previous line, without its line break. */
  prev_hash: string
}

/** OPA's decision-log shape. */
export interface DecisionRecord {
  decision_id: string
  trace_id: string
  /** The policy input, masked. */
  input: InputDocument
  result: Decision
  /** False when observe mode let through what `result` would have stopped. */
  enforced: boolean
  /** Hand-off findings whose action is `observe`. */
  observed?: Reason[]
  bundles: Record<string, { revision: string }>
  /** Pointers into this record: where `input` was masked, and what was left out of it. */
  masked?: string[]
  erased?: string[]
  /** Where it was cut to fit `decision_log.max_arguments`. */
  cut?: string[]
  /** How many refusals of tokenless or ended callers were left out of the log since the last record that said so. */
  omitted?: number
}

export type CallOutcome = 'ok' | 'tool-error' | 'error' | 'input-required' | 'cancelled' | 'interrupted' | 'failed'

/** What became of an action that was allowed. */
export interface OutcomeRecord {
  outcome_of: string
  outcome: CallOutcome
  duration_ms: number
  /** Why the gateway, and not the upstream, had to answer. */
  error?: string
  screening?: Screening
}

/** A sub-agent's admission, at its launch or its first call. */
export interface DelegationRecord {
  delegation_of: string
  delegation: {
    user: string
    run: string
    parent: string
    agent: string
    type?: string
    number: number
    chain: Link[]
    via: 'launch' | 'first-call'
  }
}

/** Written before an operator's action is carried out. */
export interface AdminRecord {
  admin: { action: string } & Record<string, unknown>
}

/** An approval that expired or was revoked. A use is in its decision's record, and an answer in an `admin` one. */
export interface ApprovalEndedRecord {
  approval_ended: Pick<Approval, 'id' | 'status' | 'run_id' | 'run' | 'user' | 'agent'> & { held: string }
}

/** An upstream's own hints now give a tool another access. */
export interface AccessChangeRecord {
  access_changed: { server: string; tool: string; was: Access; now: Access }
}

/** Shows that the log can be written again after a fault. */
export interface RecoveryRecord {
  recovered_from: string
}

/** Another program has cut or overwritten the file. */
export interface ShrinkRecord {
  shrank_by: number
}

/** `rotate` is the last record of a file that was rotated, and `continue` the first of the next. */
export type SealReason = 'interval' | 'rotate' | 'continue' | 'exit'

export type LogRecord =
  | AccessChangeRecord
  | DecisionRecord
  | OutcomeRecord
  | DelegationRecord
  | AdminRecord
  | ApprovalEndedRecord
  | RecoveryRecord
  | ShrinkRecord
