import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { Action, ListItem } from '../model/action.ts'
import type { Reason, Verdict } from '../model/decision.ts'
import type { OperatorLimits } from '../model/limits.ts'
import { MEMORY } from '../model/memory.ts'
import { isLarge, offload } from '../model/offload.ts'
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
const MAX_MEMORY_BYTES = Math.min(256 * 1024 * 1024, MEMORY / 4)
/** An evaluation frees nothing until it ends, so a long list goes in pieces. */
const LIST_BATCH = 250
const MIN_COSTLY_INPUT = 2000
/** A pair takes a few microseconds at worst. */
const MAX_INLINE_PAIRS = 15_000
const RULES: readonly string[] = [...FIRM_RULES, ...POLICY_RULES]

/** Each reload makes a new policy, over the one module. */
let compiled: { module: WebAssembly.Module; revision: string } | undefined

/** The policy in policies-rego/stock. */
export class StockPolicy {
  readonly revision: string
  readonly #engine: Engine
  readonly #data: Prepared

  constructor(limits: OperatorLimits | Prepared) {
    compiled ??= compile()
    const { module, revision } = compiled
    this.revision = revision
    this.#data = 'json' in limits ? limits : prepareData(limits)
    this.#engine = new Engine({ module, data: this.#data.json, maxMemoryBytes: MAX_MEMORY_BYTES })
  }

  /** The pointers into the arguments that the grants of a chain, and the operator's, read. */
  pointers(chain: Prepared): string[] {
    return [...chain.reads.pointers.keys(), ...this.#data.reads.pointers.keys()]
  }

  /** For a launch, `chain` ends with the new link. */
  evaluate(action: Action, chain: Prepared, facts: StockFacts): StockVerdict {
    return this.#verdict(actionInput(action, chain, this.#data, facts))
  }

  /** The same, for a gateway that serves others meanwhile. A call with many values under many patterns goes to the worker. */
  serve(action: Action, chain: Prepared, facts: StockFacts): StockVerdict | Promise<StockVerdict> {
    if (action.kind !== 'tool') return this.evaluate(action, chain, facts)
    const readsLarge =
      isLarge(action.arguments.json) &&
      (this.pointers(chain).length > 0 || facts.run.narrowings.some(({ grant }) => grant.args))
    const input = readsLarge ? undefined : actionInput(action, chain, this.#data, facts)
    if (input !== undefined && !this.#isCostly(input)) return this.#verdict(input)
    const { json, withoutNulls } = action.arguments
    const plain = { ...action, arguments: { json, withoutNulls, value: {} } }
    return offload<typeof evaluateApart>('policy/stock.js', 'evaluateApart', this.#data, plain, chain, facts)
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

  #verdict(input: string): StockVerdict {
    const verdict = this.#evaluate<StockVerdict>('remit/stock/verdict', input)
    // A set has no order, and the first reason is the one that metrics and the console show.
    if (verdict.deny.length > 1) verdict.deny.sort((a, b) => RULES.indexOf(a.rule) - RULES.indexOf(b.rule))
    return verdict
  }

  /** Each of a call's paths, commands and values may meet each entry of a grant. Commas count both closely enough. */
  #isCostly(input: string): boolean {
    if (input.length < MIN_COSTLY_INPUT) return false
    const at = input.indexOf(',"changes":')
    const commas = (text: string): number => text.split(',').length
    return commas(input.slice(at)) * (commas(input.slice(0, at)) + commas(this.#data.json)) > MAX_INLINE_PAIRS
  }

  #evaluate<T>(entrypoint: string, input: string): T {
    const result = this.#engine.evaluate(entrypoint, input)
    if (result === undefined) throw new Error(`${entrypoint} is undefined`)
    return result as T
  }
}

/** The worker's side of `serve`. */
export function evaluateApart(data: Prepared, action: Action, chain: Prepared, facts: StockFacts): StockVerdict {
  return new StockPolicy(data).evaluate(action, chain, facts)
}

function compile(): NonNullable<typeof compiled> {
  const wasm = readFileSync(MODULE)
  return { module: new WebAssembly.Module(wasm), revision: hash('sha256', wasm).slice(0, 12) }
}
