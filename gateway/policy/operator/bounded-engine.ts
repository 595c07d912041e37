import { createContext, Script } from 'node:vm'
import { textAt } from '../../json/text.ts'
import { codeOf, messageOf } from '../../model/errors.ts'
import { Engine } from '../engine.ts'
import type { Host, Instance } from '../host-calls.ts'
import { type Budget, OverBudget, spend, startBudget, TANK } from './budget.ts'
import { hostBuiltins, UNMETERED } from './builtins/index.ts'
import { BUILD_HINT, type Contents } from './bundle/contents.ts'
import { refuse } from './refusal.ts'
import type { Bounds } from './settings.ts'
import { CORRECTIONS, type HostFunction, overHeap } from './wasm/corrections.ts'
import { type Exports, Heap } from './wasm/heap.ts'
import { patch, REFUEL_ID } from './wasm/patch.ts'

const PAGE_BYTES = 65_536
const OUT_OF_MEMORY = /opa_malloc|Maximum memory size|Unable to grow/i

// A library's loops burn no fuel, and only a script can be given a timeout. Starting one costs about 100 µs.
const script = new Script('work()')
const context = createContext({})

/** All that another thread needs to run the same policy. */
export interface Program {
  module: WebAssembly.Module
  data: string
  initialPages: number
  bounds: Bounds
}

/** A module that is trusted with neither time nor memory. */
export class BoundedEngine {
  readonly program: Program
  readonly #engine: Engine
  readonly #builtins = hostBuiltins(() => this.#now())
  readonly #needsWatchdog: boolean
  #input = '{}'
  #refuel: (() => void) | undefined

  static async load({ wasm, data }: Contents, bounds: Bounds): Promise<BoundedEngine> {
    try {
      const module = await WebAssembly.compile(new Uint8Array(patch(wasm, Object.keys(CORRECTIONS))))
      return new BoundedEngine({ module, data, initialPages: Math.ceil(wasm.length / PAGE_BYTES) + 16, bounds })
    } catch (thrown) {
      if (OUT_OF_MEMORY.test(messageOf(thrown))) refuse('Its data does not fit in policy.max_memory_mb. Raise that.')
      refuse(`Its policy.wasm does not load (${messageOf(thrown)}). ${BUILD_HINT}`)
    }
  }

  constructor(program: Program) {
    const { bounds, ...options } = program
    this.program = program
    this.#engine = new Engine({ ...options, maxMemoryBytes: bounds.maxMemoryBytes, host: (it) => this.#host(it) })
    this.#needsWatchdog = this.#engine.builtins.some((name) => UNMETERED.test(name))
  }

  get entrypoints(): string[] {
    return this.#engine.entrypoints
  }

  /** The built-ins that the module may call and that the gateway lacks. */
  get missingBuiltins(): string[] {
    return this.#engine.builtins.filter((name) => !Object.hasOwn(this.#builtins, name))
  }

  /** The entrypoint's value for each input, all within the policy's time limit. */
  evaluate(entrypoint: string, inputs: string[]): unknown[] {
    const { timeoutMs } = this.program.bounds
    const results = this.attempt(entrypoint, inputs, { ms: timeoutMs })
    if (!results) throw new Error(`it ran past policy.timeout (${timeoutMs} ms)`)
    return results
  }

  /** As `evaluate`, or undefined if that takes more than `budget`. */
  attempt(entrypoint: string, inputs: string[], budget: Budget): unknown[] | undefined {
    this.#engine.prepare()
    this.#refuel?.()
    const work = (): unknown[] =>
      inputs.map((input) => {
        spend(input.length)
        this.#input = input
        return this.#engine.evaluate(entrypoint, input)
      })
    try {
      startBudget(budget)
      if (!this.#needsWatchdog) return work()
      context.work = work
      return script.runInContext(context, { timeout: Math.ceil(budget.ms), displayErrors: false })
    } catch (thrown) {
      if (thrown instanceof OverBudget || codeOf(thrown) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined
      if (!OUT_OF_MEMORY.test(messageOf(thrown))) throw new Error(messageOf(thrown))
      throw new Error(`it needed more than policy.max_memory_mb (${this.program.bounds.maxMemoryBytes / 2 ** 20})`)
    } finally {
      startBudget()
      if (this.#needsWatchdog) context.work = undefined
      this.#input = '{}'
    }
  }

  #host({ memory, exports, builtins }: Instance): Host {
    const heap = new Heap(memory, exports as Exports)
    const { fuel, stack } = exports as Record<'fuel' | 'stack', WebAssembly.Global>
    const refuel = (): void => {
      fuel.value = TANK
    }
    this.#refuel = refuel
    const functions = new Map<number, HostFunction>()
    functions.set(REFUEL_ID, () => {
      refuel()
      spend(TANK)
      return 0
    })
    for (const [i, [name, correct]] of Object.entries(CORRECTIONS).entries()) {
      const original = heap.exports[name]
      if (original) functions.set(REFUEL_ID + 1 + i, correct(heap, original))
    }
    for (const [name, id] of Object.entries(builtins)) {
      const builtin = this.#builtins[name]
      if (builtin) functions.set(id, overHeap(heap, builtin, name))
    }
    heap.check()
    const stackTop = stack.value
    return {
      call(id, values) {
        const run = functions.get(id)
        if (run) return run(...values)
        throw new Error(`the built-in ${Object.keys(builtins).find((name) => builtins[name] === id)} is not available`)
      },
      // An evaluation starts its heap afresh and only reads `data`, so a throw leaves just the C stack to unwind.
      // A trap, or a memory that is full, may have left more.
      recover(thrown) {
        stack.value = stackTop
        return thrown instanceof Error && thrown.name === 'Error' && !OUT_OF_MEMORY.test(thrown.message)
      },
    }
  }

  /** The input's own time, so that a logged decision can be replayed. A Rego test has none, and gets the clock's. */
  #now(): bigint {
    const seconds = Number(textAt(this.#input, ['now']) ?? Date.now() / 1000)
    return BigInt(Math.floor(seconds)) * 1_000_000_000n
  }
}
