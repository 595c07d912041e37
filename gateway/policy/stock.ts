import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { Action, ListItem } from '../model/action.ts'
import type { Reason, Verdict } from '../model/decision.ts'
import type { OperatorLimits } from '../model/limits.ts'
import { FIRM_RULES, POLICY_RULES } from '../model/rules.ts'
import { type Effective, type EffectiveDocument, readEffective } from './effective.ts'
import { Engine } from './engine.ts'
import {
  actionInput,
  type EffectiveFacts,
  effectiveInput,
  listInput,
  type Prepared,
  prepareData,
  type StockFacts,
} from './stock-input.ts'

export interface StockVerdict extends Verdict {
  /** Only for the log. */
  observe: Reason[]
  charges: { counter: string; max: number }[]
}

const MODULE = new URL('../../build/stock.wasm', import.meta.url)
const MAX_MEMORY_BYTES = 256 * 1024 * 1024
/** An evaluation frees nothing until it ends, so a long list goes in pieces. */
const LIST_BATCH = 250
const RULES: readonly string[] = [...FIRM_RULES, ...POLICY_RULES]

/** Each reload makes a new policy, over the one module. */
let compiled: { module: WebAssembly.Module; revision: string } | undefined

/** The policy in policies-rego/stock. */
export class StockPolicy {
  readonly revision: string
  readonly #engine: Engine
  readonly #data: Prepared

  constructor(limits: OperatorLimits) {
    compiled ??= compile()
    const { module, revision } = compiled
    this.revision = revision
    this.#data = prepareData(limits)
    this.#engine = new Engine({ module, data: this.#data.json, maxMemoryBytes: MAX_MEMORY_BYTES })
  }

  /** The pointers into the arguments that the grants of a chain, and the operator's, read. */
  pointers(chain: Prepared): string[] {
    return [...chain.reads.pointers.keys(), ...this.#data.reads.pointers.keys()]
  }

  /** For a launch, `chain` ends with the new link. */
  evaluate(action: Action, chain: Prepared, facts: StockFacts): StockVerdict {
    const input = actionInput(action, chain, this.#data, facts)
    const verdict = this.#evaluate<StockVerdict>('remit/stock/verdict', input)
    // A set has no order, and the first reason is the one that metrics and the console show.
    if (verdict.deny.length > 1) verdict.deny.sort((a, b) => RULES.indexOf(a.rule) - RULES.indexOf(b.rule))
    return verdict
  }

  /** The items, all of one kind, that the caller could never use. An item appears once for each rule that hides it. */
  hidden(items: readonly ListItem[], chain: Prepared, facts: StockFacts): { item: number; rule: string }[] {
    const hidden: { item: number; rule: string }[] = []
    for (let start = 0; start < items.length; start += LIST_BATCH) {
      const input = listInput(items.slice(start, start + LIST_BATCH), chain, facts)
      for (const { item, rule } of this.#evaluate<typeof hidden>('remit/stock/hidden', input)) {
        hidden.push({ item: start + item, rule })
      }
    }
    return hidden
  }

  /** What the last agent of the chain may still do. */
  effective(chain: Prepared, facts: EffectiveFacts): Effective {
    return readEffective(this.#evaluate<EffectiveDocument>('remit/stock/effective', effectiveInput(chain, facts)))
  }

  #evaluate<T>(entrypoint: string, input: string): T {
    const result = this.#engine.evaluate(entrypoint, input)
    if (result === undefined) throw new Error(`${entrypoint} is undefined`)
    return result as T
  }
}

function compile(): NonNullable<typeof compiled> {
  const wasm = readFileSync(MODULE)
  return { module: new WebAssembly.Module(wasm), revision: hash('sha256', wasm).slice(0, 12) }
}
