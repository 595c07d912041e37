import type { Caller } from '../caller/caller.ts'
import { stepsOf } from '../facts/pointer.ts'
import type { Action, ListItem } from '../model/action.ts'
import type { Verdict } from '../model/decision.ts'
import type { Effective } from '../policy/effective.ts'
import type { OperatorPolicy, PolicySource, ServingPolicy } from '../policy/operator-policy.ts'
import type { StockPolicy, StockVerdict } from '../policy/stock.ts'
import type { EffectiveFacts, Prepared } from '../policy/stock-input.ts'
import { fields } from '../runs/records.ts'
import type { RunState } from '../runs/run-state.ts'
import { type EnforcementSettings, enforces, isFirm } from './enforcement.ts'
import { evaluating, policyFault } from './faults.ts'
import type { Question } from './question.ts'

/** The stock policy and the operator's, side by side, so that the second can only narrow. */
export class Policies {
  readonly #stock: StockPolicy
  readonly #operator: Pick<PolicySource, 'current'> | undefined
  readonly #enforcement: EnforcementSettings
  readonly #onEvaluated: (seconds: number) => void

  constructor(
    stock: StockPolicy,
    operator: Pick<PolicySource, 'current'> | undefined,
    enforcement: EnforcementSettings,
    onEvaluated: (seconds: number) => void = () => {},
  ) {
    this.#onEvaluated = onEvaluated
    this.#stock = stock
    this.#operator = operator
    this.#enforcement = enforcement
  }

  readonly enforces = (rule: string): boolean => enforces(this.#enforcement, rule)

  /** What a decision must read of its run, besides what the stock policy needs. */
  get moreFields(): readonly string[] | undefined {
    return this.#operator?.current().readsCalls ? [fields.toolCalls] : undefined
  }

  get judgeResult(): ServingPolicy['judgeResult'] {
    return this.#operator?.current().serving.judgeResult
  }

  revisions(): Record<string, { revision: string }> {
    const revision = this.#operator?.current().revision
    return { stock: { revision: this.#stock.revision }, ...(revision !== undefined && { policy: { revision } }) }
  }

  /** The paths in a call's arguments that a rule reads, which its record should keep whole. */
  reads(caller: Caller | undefined): string[][] {
    const own = this.#operator?.current().reads?.filter((path) => path[0] === 'arguments' && path.length > 1) ?? []
    const stock = caller ? this.#stock.pointers(caller.stockChain).map(stepsOf) : []
    return [...stock, ...own.map((path) => path.slice(1))]
  }

  /** It gives a promise only if a policy is slow on this action, and so runs in a worker. */
  verdict(question: Question, state: RunState): StockVerdict | Promise<StockVerdict> {
    const started = performance.now()
    const stock = this.serveStock(question, state)
    if (!(stock instanceof Promise)) return this.#withOperator(stock, question, state, started)
    return stock.then((it) => this.#withOperator(it, question, state, started))
  }

  /** The stock policy's part of `verdict`. */
  serveStock(question: Question, state: RunState): StockVerdict | Promise<StockVerdict> {
    const { action, caller } = question
    const stock = evaluating(() => this.#stock.serve(action, caller.stockChain, question.stockFacts(state)))
    return stock instanceof Promise ? stock.then((it) => withHint(it, action), policyFault) : withHint(stock, action)
  }

  #withOperator(
    verdict: StockVerdict,
    question: Question,
    state: RunState,
    started: number,
  ): StockVerdict | Promise<StockVerdict> {
    const measure = (): void => this.#onEvaluated((performance.now() - started) / 1000)
    const operator = verdict.deny.some(({ rule }) => isFirm(rule)) ? undefined : this.#operator?.current().serving
    const inputs = operator ? question.policyInputs(state) : []
    const addFrom = (next: number): StockVerdict | Promise<StockVerdict> => {
      const input = inputs[next]
      if (!operator || input === undefined) {
        measure()
        return verdict
      }
      const add = ({ deny, ask, warn }: Verdict): StockVerdict | Promise<StockVerdict> => {
        verdict.deny.push(...deny)
        verdict.ask.push(...ask)
        verdict.warn.push(...warn)
        return addFrom(next + 1)
      }
      const answer = evaluating(() => operator.evaluate(question.caller.agentKey, input))
      return answer instanceof Promise ? answer.then(add, policyFault) : add(answer)
    }
    return addFrom(0)
  }

  /** As `serveStock`, on the serving thread. It is for an action that has no arguments. */
  stockVerdict(question: Question, state: RunState): StockVerdict {
    const verdict = evaluating(() =>
      this.#stock.evaluate(question.action, question.caller.stockChain, question.stockFacts(state)),
    )
    return withHint(verdict, question.action)
  }

  /** What the stock policy leaves to the last agent of a chain. The operator's Rego may refuse more. */
  effective(chain: Prepared, facts: EffectiveFacts): Effective {
    return evaluating(() => this.#stock.effective(chain, facts))
  }

  /** For each item of a list, whether the caller is shown it. */
  visible(question: Question, state: RunState, items: readonly ListItem[]): boolean[] {
    const { granted, operator, inputs } = this.#granted(question, state, items)
    return operator
      ? without(
          granted,
          evaluating(() => operator.hidden(inputs)),
        )
      : granted
  }

  /** As `visible`, but a slow `hidden` rule runs in a worker. */
  async visibleInTurn(question: Question, state: RunState, items: readonly ListItem[]): Promise<boolean[]> {
    const { granted, operator, inputs } = this.#granted(question, state, items)
    if (!operator) return granted
    return without(granted, await operator.serving.hidden(question.caller.agentKey, inputs).catch(policyFault))
  }

  /** What the stock policy shows, and what the operator's must then be asked, if it hides anything. */
  #granted(
    question: Question,
    state: RunState,
    items: readonly ListItem[],
  ): { granted: boolean[]; operator?: OperatorPolicy; inputs: string[] } {
    const granted = items.map(() => true)
    for (const { item, rule } of evaluating(() =>
      this.#stock.hidden(items, question.caller.stockChain, question.stockFacts(state)),
    )) {
      if (this.enforces(rule)) granted[item] = false
    }
    const operator = this.#operator?.current()
    if (!operator?.hides || this.#enforcement.mode === 'observe') return { granted, inputs: [] }
    const inputs = items.filter((_, i) => granted[i]).map((item) => question.itemInput(state, item))
    return { granted, operator, inputs }
  }
}

/** `hidden` has an entry for each item that is granted. */
function without(granted: boolean[], hidden: boolean[]): boolean[] {
  let next = 0
  return granted.map((shown) => shown && !hidden[next++])
}

function withHint(verdict: StockVerdict, action: Action): StockVerdict {
  const hint = action.kind === 'tool' ? action.hint : undefined
  for (const it of verdict.deny) if (hint && it.rule === 'access-exceeded') it.message += ` ${hint}`
  return verdict
}
