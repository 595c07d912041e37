// A policy gets a moment on the serving thread. One that needs more starts again in a worker: first in a lane with a
// short limit, then in one with the whole of policy.timeout. So no call waits behind one that is far slower than itself.
import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import type { BoundedEngine, Program } from './bounded-engine.ts'
import type { Budget } from './budget.ts'

/** One or two milliseconds of work. The clock is only a backstop, for built-ins that count no fuel. */
const INLINE: Budget = { fuel: 4_000_000, ms: 15 }
const SHORT_MS = 25
/** Parsing a longer input would use the inline budget up, and one of ten times that the short lane's. */
const INLINE_CHARACTERS = 128 * 1024
/** A worker is ended after this long without work, which gives its memory back. */
const IDLE_MS = 30_000
// It is the same file whether this one runs from gateway/ or from dist/.
const WORKER = new URL('../../../dist/policy/operator/lane-worker.js', import.meta.url)

export interface Job {
  entrypoint: string
  inputs: string[]
  /** Absent for the policy's own time limit. */
  ms?: number
}

/** There are no `results` if the job's `ms` ran out. */
export type JobResult = { results?: unknown[]; error?: string }

export class Lanes {
  readonly #engine: BoundedEngine
  readonly #short: Lane
  readonly #long: Lane

  constructor(engine: BoundedEngine) {
    this.#engine = engine
    this.#short = new Lane(engine.program)
    this.#long = new Lane(engine.program)
  }

  /** As `BoundedEngine.evaluate`. It gives a promise only if a worker is needed. */
  evaluate(agent: string, entrypoint: string, inputs: string[]): unknown[] | Promise<unknown[]> {
    const size = inputs.reduce((sum, input) => sum + input.length, 0)
    const { timeoutMs } = this.#engine.program.bounds
    const budget = timeoutMs < INLINE.ms ? { ...INLINE, ms: timeoutMs } : INLINE
    const quick = size <= INLINE_CHARACTERS ? this.#engine.attempt(entrypoint, inputs, budget) : undefined
    return (
      quick ?? this.#inWorker(agent, { entrypoint, inputs }, size <= 10 * INLINE_CHARACTERS && timeoutMs > SHORT_MS)
    )
  }

  async #inWorker(agent: string, job: Job, mayBeShort: boolean): Promise<unknown[]> {
    const short = mayBeShort ? await this.#short.run(agent, { ...job, ms: SHORT_MS }) : undefined
    return short ?? (await this.#long.run(agent, job)) ?? []
  }
}

/** One worker, which takes the agents that wait for it in turn, one job each. */
class Lane {
  readonly #program: Program
  /** Each agent's jobs, with the agents in the order in which they will be served. */
  readonly #waiting = new Map<string, (() => Promise<void>)[]>()
  #worker: Worker | undefined
  #idle: NodeJS.Timeout | undefined
  #busy = false

  constructor(program: Program) {
    this.#program = program
  }

  run(agent: string, job: Job): Promise<unknown[] | undefined> {
    return new Promise((resolve, reject) => {
      const queue = this.#waiting.get(agent) ?? []
      queue.push(() => this.#send(job).then(resolve, reject))
      this.#waiting.set(agent, queue)
      if (!this.#busy) void this.#serve()
    })
  }

  async #serve(): Promise<void> {
    this.#busy = true
    clearTimeout(this.#idle)
    // A Map's iterator reaches what is added later, so an agent that is added again goes to the back.
    for (const [agent, queue] of this.#waiting) {
      await queue.shift()?.()
      this.#waiting.delete(agent)
      if (queue.length > 0) this.#waiting.set(agent, queue)
    }
    this.#busy = false
    this.#worker?.unref()
    this.#idle = setTimeout(() => this.#end(), IDLE_MS).unref()
  }

  async #send(job: Job): Promise<unknown[] | undefined> {
    const resourceLimits = { maxYoungGenerationSizeMb: 8 }
    this.#worker ??= new Worker(WORKER, { workerData: this.#program, execArgv: [], resourceLimits })
    this.#worker.ref()
    this.#worker.postMessage(job)
    // `once` rejects if the worker dies, as it does when it runs out of memory.
    const [{ results, error }] = (await once(this.#worker, 'message').catch((thrown) => {
      this.#end()
      throw thrown
    })) as [JobResult]
    if (error !== undefined) throw new Error(error)
    return results
  }

  #end(): void {
    void this.#worker?.terminate()
    this.#worker = undefined
  }
}
