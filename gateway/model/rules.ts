/** Rules that the stock policy decides. Observe mode can relax them. */
export const POLICY_RULES = [
  'access-exceeded',
  'tool-not-granted',
  'resource-not-granted',
  'argument-not-granted',
  'effect-not-granted',
  'path-not-granted',
  'command-not-granted',
  'approval-required',
  'unknown-tool',
  'unknown-agent',
  'delegation-not-granted',
  'too-many-subagents',
  'too-deep',
  'subagent-too-old',
  'budget-spent',
  'unstated-write',
  'secret-to-subagent',
  'pii-to-subagent',
  'flow-not-allowed',
  'sensitive-result',
  'tool-changed',
] as const

/** Authentication, revocation, ownership and faults. Observe mode never relaxes them. */
export const FIRM_RULES = [
  'invalid-token',
  'delegation-expired',
  'revoked',
  'approval-denied',
  'agent-conflict',
  'unattributed-call',
  'not-owner',
  'origin-not-allowed',
  'invalid-request',
  'invalid-arguments',
  'unknown-method',
  'unknown-upstream',
  'credential-missing',
  'unknown-session',
  'limit-exceeded',
  'policy-error',
  'store-unavailable',
  'upstream-unavailable',
  'log-unavailable',
  'internal-error',
] as const

/** The rules that say that an agent's delegation is over. */
export const ENDED_RULES: ReadonlySet<string> = new Set<Rule>(['revoked', 'delegation-expired'])

export type Rule = (typeof POLICY_RULES)[number] | (typeof FIRM_RULES)[number]
