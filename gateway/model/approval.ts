// An approval as the routes, the SDK and webhooks show it. Times are seconds since the epoch, as in a token.
import type { Reason } from './decision.ts'

/**
 * `pending` waits for a person, and `approved` for the call. `revoked`: its agent was revoked, or no agent is left that
 * could use it. `withdrawn`: a person took their answer back.
 */
export const APPROVAL_STATUSES = ['pending', 'approved', 'denied', 'used', 'expired', 'revoked', 'withdrawn'] as const

export type ApprovalStatus = (typeof APPROVAL_STATUSES)[number]

/** What a person is shown. It never changes. */
export interface HeldAction {
  run_id: string
  run: string
  issuer?: string
  user: string
  instruction?: string
  agent: string[]
  type?: string
  task?: string
  /** The task of the agent that launched it, unless that is the root. */
  parent_task?: string
  /** Such as `github/add_issue_comment`, or `launch`. */
  action: string
  /** Masked. */
  arguments?: unknown
  /** How many characters were left out of `arguments`. */
  cut?: number
  reasons: Reason[]
  requested_at: number
}

export interface Approval extends HeldAction {
  id: string
  status: ApprovalStatus
  scope: 'call' | 'agent'
  expires_at: number
  /** Who answered, and what they said. */
  by?: string
  reason?: string
  /** The answer for the whole agent that settled this one too. */
  covered_by?: string
}
