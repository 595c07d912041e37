// Keeps work that grows with a caller's input from holding the thread that serves everyone.
import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { RemitError } from './errors.ts'

/** Up to this many characters, the slowest walk of a JSON text takes a few tens of milliseconds. */
export const LARGE = 64 * 1024
/** The worker is ended after this long without work, which gives its memory back. */
const IDLE_MS = 3000
// It is the same folder whether this file runs from gateway/ or from dist/.
const COMPILED = new URL('../../dist/', import.meta.url)

export interface Job {
  module: string
  name: string
  args: unknown[]
}

export type JobResult = { value: unknown } | { error: string }

let worker: Worker | undefined
let idle: NodeJS.Timeout | undefined
let queue: Promise<unknown> = Promise.resolve()
const turns: (() => void)[] = []

export function isLarge(text: string): boolean {
  return text.length > LARGE
}

/** Resolves in a later turn of the event loop, one waiter in each, so that requests which arrive meanwhile go first. */
export function turn(): Promise<void> {
  return new Promise((resolve) => turns.push(resolve) === 1 && setImmediate(nextTurn))
}

/**
 * Calls an exported function in a worker thread. `module` is its compiled file, such as `json/digest.js`. Arguments and
 * result are copied, so pass JSON as text. Jobs run one at a time, which bounds the memory that they take.
 */
export function offload<F extends (...args: never[]) => unknown>(
  module: string,
  name: string,
  ...args: Parameters<F>
): Promise<Awaited<ReturnType<F>>> {
  const result = queue.then(() => run({ module: new URL(module, COMPILED).href, name, args }))
  queue = result.then(
    () => {},
    () => {},
  )
  return result as Promise<Awaited<ReturnType<F>>>
}

function nextTurn(): void {
  turns.shift()?.()
  if (turns.length > 0) setImmediate(nextTurn)
}

async function run(job: Job): Promise<unknown> {
  clearTimeout(idle)
  const resourceLimits = { maxYoungGenerationSizeMb: 8 }
  worker ??= new Worker(new URL('model/offload-worker.js', COMPILED), { execArgv: [], resourceLimits })
  worker.ref()
  worker.postMessage(job)
  // `once` rejects if the worker dies, as it does when it runs out of memory.
  const [result]: JobResult[] = await once(worker, 'message').catch((cause: unknown) => {
    worker = undefined
    throw new RemitError('refused', 'The request needs more memory than the gateway has.', { cause })
  })
  worker.unref()
  idle = setTimeout(() => {
    void worker?.terminate()
    worker = undefined
  }, IDLE_MS).unref()
  if (!result || 'error' in result) throw new Error(result?.error)
  return result.value
}
