import { isObject } from '../../json/value.ts'
import type { Reason, Verdict } from '../../model/decision.ts'
import { labelSchema } from '../../model/labels.ts'

/** The `source` of the operator's reasons, and the `rule` of one that names none. */
export const POLICY = 'policy'

// A rule that fires once for each element of an argument must not flood the model or the log.
const MAX_REASONS_PER_RULE = 10
const MAX_RULES = 100
const MAX_MESSAGE_LENGTH = 2000
const MAX_RULE_LENGTH = 100

const DEFAULT_MESSAGES = {
  deny: "The operator's policy forbids this.",
  ask: "The operator's policy wants a person to approve this.",
  warn: "The operator's policy warns about this.",
}

const WITHHELD = "The operator's policy withholds this result."

const NOT_ALLOWED: Reason = {
  rule: 'policy-not-allowed',
  message: "The operator's policy does not allow this. Do not retry it; report that it was refused.",
  source: POLICY,
}

/** Reads a policy's rules. Whatever shape one has, unless it is empty or false, it counts. */
export function verdictOf(rule: (name: string) => unknown): Verdict {
  const reasons = (name: keyof Verdict): Reason[] =>
    trim(entriesOf(rule(name)).map((entry) => reasonOf(entry, DEFAULT_MESSAGES[name])))
  const deny = reasons('deny')
  return { deny: rule('allow') === true ? deny : [...deny, NOT_ALLOWED], ask: reasons('ask'), warn: reasons('warn') }
}

/** Reads the rules of `package remit.result`. Throws on a label that is none, since dropping it would lift a limit. */
export function resultVerdictOf(rule: (name: string) => unknown): { deny: Reason[]; labels: string[] } {
  const deny = entriesOf(rule('deny')).map((entry) => reasonOf(entry, WITHHELD, 'sensitive-result'))
  const labels = entriesOf(rule('label')).map((entry) => {
    const label = labelSchema.safeParse(entry)
    if (label.success) return label.data
    throw new Error(`remit.result.label: ${label.error.issues[0]?.message}`)
  })
  return { deny: trim(deny), labels: labels.sort() }
}

function entriesOf(value: unknown): unknown[] {
  if (value === undefined || value === false) return []
  if (Array.isArray(value)) return value
  if (!isObject(value) || 'rule' in value || 'message' in value) return [value]
  // `deny[message] if …` makes an object, with the messages as its keys.
  return Object.entries(value).map(([key, inner]) => (typeof inner === 'string' ? { rule: key, message: inner } : key))
}

function reasonOf(entry: unknown, fallback: string, unnamed: string = POLICY): Reason {
  const { rule, message, msg } = isObject(entry) ? entry : { rule: undefined, message: entry, msg: undefined }
  return {
    rule: textOf(rule, MAX_RULE_LENGTH) ?? unnamed,
    message: textOf(message ?? msg, MAX_MESSAGE_LENGTH) ?? fallback,
    source: POLICY,
  }
}

function textOf(value: unknown, limit: number): string | undefined {
  if (typeof value !== 'string' || value === '') return undefined
  return value.length > limit ? `${value.slice(0, limit - 1).toWellFormed()}…` : value
}

/** Sorted, as WASM keeps a set in no order. No rule is ever dropped whole: it may be the only one that is enforced. */
function trim(reasons: Reason[]): Reason[] {
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b)
  const counts = new Map<string, number>()
  const kept = reasons
    .sort((a, b) => order(a.rule, b.rule) || order(a.message, b.message))
    .filter(({ rule }) => {
      const count = (counts.get(rule) ?? 0) + 1
      counts.set(rule, count)
      return count <= MAX_REASONS_PER_RULE
    })
  if (counts.size > MAX_RULES) throw new Error(`it named more than ${MAX_RULES} different rules for one action`)
  return kept
}
