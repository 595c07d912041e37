import { type Reason, reason } from '../model/decision.ts'
import type { Rule } from '../model/rules.ts'

export interface RefusalDetails {
  /** For the MCP door: the JSON-RPC error code, and data that the specification demands in place of the decision. */
  code?: number
  data?: unknown
  headers?: Record<string, string>
  /** For the MCP door: a link that the client is to open for its user. */
  elicitation?: { url: string; message: string; elicitationId: string }
}

/** Thrown by a door's own checks. The door logs it as a denial and renders it. */
export class Refusal extends Error {
  readonly status: number
  readonly reason: Reason
  readonly details: RefusalDetails

  constructor(status: number, rule: Rule, message: string, details: RefusalDetails = {}) {
    super(message)
    this.status = status
    this.reason = reason(rule, message)
    this.details = details
  }
}
