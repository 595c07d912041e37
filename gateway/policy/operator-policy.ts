import type { Reason, Verdict } from '../model/decision.ts'

/** The operator's Rego, loaded. Inputs are `PolicyInput` as JSON text, so that numbers arrive as they were sent. */
export interface OperatorPolicy {
  readonly revision: string
  /** Throws when the policy fails or passes its bounds. */
  evaluate(input: string): Verdict
  /** For each item of a list, whether the policy hides it. Throws like `evaluate`. */
  hidden(inputs: Iterable<string>): boolean[]
  /** False when the policy has no `hidden` rule, so that lists need not consult it. */
  readonly hides: boolean
  /** It may read `input.calls`, so a run's calls must be counted. */
  readonly readsCalls: boolean
  /** What `package remit.result` says of an answer. Absent when there is no such package. Throws like `evaluate`. */
  readonly judgeResult?: (input: string) => ResultVerdict
  /** The paths in `input` that it may read. They are known only for a folder. */
  readonly reads?: string[][]
  readonly serving: ServingPolicy
}

export interface ResultVerdict {
  deny: Reason[]
  labels: string[]
}

/** The same questions, for a gateway that serves others meanwhile. A slow answer is a promise, queued by `agent`. */
export interface ServingPolicy {
  evaluate(agent: string, input: string): Verdict | Promise<Verdict>
  hidden(agent: string, inputs: string[]): Promise<boolean[]>
  judgeResult?: (agent: string, input: string) => ResultVerdict | Promise<ResultVerdict>
}

export interface PolicyStatus {
  revision: string
  /** Why the newest version was refused, while the last good one serves. */
  error?: string
}

/** Where the operator's policy comes from. It swaps in a new one whole, and keeps the old one on any error. */
export interface PolicySource {
  current(): OperatorPolicy
  status(): PolicyStatus
  close(): Promise<void>
}
