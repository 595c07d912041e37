import type { Decision, Reason, Verdict } from '../model/decision.ts'
import { FIRM_RULES } from '../model/rules.ts'

export interface EnforcementSettings {
  mode: 'enforce' | 'observe'
  /** Rules that are only observed, whatever the mode. */
  observe: readonly string[]
}

/** A decision before it has an id. */
export type Judgement = Omit<Decision, 'id'>

const FIRM: ReadonlySet<string> = new Set(FIRM_RULES)

export function isFirm(rule: string): boolean {
  return FIRM.has(rule)
}

export function enforces({ mode, observe }: EnforcementSettings, rule: string): boolean {
  return isFirm(rule) || (mode === 'enforce' && !observe.includes(rule))
}

/** Deny beats ask. A reason that is not enforced becomes a warning. */
export function judge({ deny, ask, warn }: Verdict, enforced: (rule: string) => boolean = () => true): Judgement {
  const binding = (reasons: Reason[]): Reason[] => reasons.filter(({ rule }) => enforced(rule))
  const warnings = [
    ...warn,
    ...deny.filter(({ rule }) => !enforced(rule)),
    ...ask.filter(({ rule }) => !enforced(rule)),
  ]
  const [denials, asks] = [binding(deny), binding(ask)]
  if (denials.length > 0) return { outcome: 'deny', reasons: denials, warnings }
  return { outcome: asks.length > 0 ? 'ask' : 'allow', reasons: asks, warnings }
}

export function denial(reason: Reason): Judgement {
  return { outcome: 'deny', reasons: [reason], warnings: [] }
}

/** A verdict with the reasons of others added, each once. */
export function combine<T extends Verdict>(verdict: T, others: readonly Verdict[]): T {
  if (others.length === 0) return verdict
  const all = (key: keyof Verdict): Reason[] => [
    ...new Map([verdict, ...others].flatMap((it) => it[key]).map((it) => [`${it.rule} ${it.message}`, it])).values(),
  ]
  return { ...verdict, deny: all('deny'), ask: all('ask'), warn: all('warn') }
}
