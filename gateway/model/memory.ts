// Bounds the bytes of large bodies and results that are in flight, by the memory that the process really has.
import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { isMainThread } from 'node:worker_threads'

/** The heap's limit, or half of the container's if that is less, since buffers and the worker live outside the heap. */
export const MEMORY: number = Math.min(
  getHeapStatistics().heap_size_limit,
  (process.constrainedMemory() || Infinity) / 2,
)

/** Examining one value of a body can take some hundreds of bytes. */
export const MAX_VALUES: number = Math.floor(MEMORY / 600)

/** An open request takes some 35 kB, with its two connections and its caller. */
export const MAX_OPEN_REQUESTS: number = Math.floor(MEMORY / 60_000)

/** How many bytes of large messages may pass between two looks at the process's size. */
const COLLECT_EVERY = MEMORY / 40

/**
 * From Node 24, V8 keeps freed pages for reuse, and gives them back only in a slower collection. The serving thread
 * waits for one only past this size of the process.
 */
const NEARLY_FULL = isMainThread ? MEMORY * 1.25 : MEMORY
const KEEPS_FREED_PAGES = Number.parseInt(process.versions.node, 10) >= 24

let collect: NodeJS.GCFunction | undefined
let passed = 0

/**
 * Frees this thread's garbage now, if the process has outgrown `MEMORY`. V8 would wait, since it counts neither the
 * other threads' heaps nor the container's limit.
 */
export function collectIfShort(): void {
  const size = residentBytes()
  if (size < MEMORY) return
  if (!collect) {
    setFlagsFromString('--expose-gc')
    collect = runInNewContext('gc') as NodeJS.GCFunction
  }
  if (KEEPS_FREED_PAGES && size >= NEARLY_FULL) collect({ type: 'major', execution: 'sync', flavor: 'last-resort' })
  else collect()
}

function residentBytes(): number {
  try {
    return process.memoryUsage.rss()
  } catch {
    // Asking opens a file, which fails when no descriptor is left. Collecting does no harm.
    return MEMORY
  }
}

interface Pool {
  limit: number
  bytes: number
  /** The part of `bytes` that belongs to messages which have arrived whole. */
  whole: number
  /** The one message that may pass the limit. Without it, several that are half read could wait on each other for ever. */
  leader?: Hold
}

/** Messages are counted as they arrive. Past the limit, they are read one at a time. An owner may use half of it. */
export class ByteBudget {
  readonly all: Pool
  readonly owners = new Map<string, Pool>()
  readonly waiting = new Map<Hold, () => void>()

  constructor(limit: number) {
    this.all = { limit, bytes: 0, whole: 0 }
  }

  /** For one message. `owner` is an agent's key. */
  hold(owner: string): Hold {
    return new Hold(this, owner)
  }
}

export class Hold {
  readonly #budget: ByteBudget
  readonly #owner: string
  #pools: [own: Pool, all: Pool] | undefined
  #bytes = 0
  #whole = false

  constructor(budget: ByteBudget, owner: string) {
    this.#budget = budget
    this.#owner = owner
  }

  /** Counts bytes that have arrived. If it returns a promise, read no more until that resolves. */
  add(bytes: number): Promise<void> | undefined {
    if (bytes <= 0) return undefined
    const { all, owners, waiting } = this.#budget
    const own = owners.get(this.#owner) ?? { limit: all.limit / 2, bytes: 0, whole: 0 }
    owners.set(this.#owner, own)
    this.#pools = [own, all]
    this.#bytes += bytes
    passed += bytes
    if (passed >= COLLECT_EVERY) {
      passed = 0
      setImmediate(collectIfShort)
    }
    for (const pool of this.#pools) {
      pool.bytes += bytes
      if (this.#whole) pool.whole += bytes
    }
    if (this.#whole || waiting.has(this) || this.#mayGoOn()) return undefined
    return new Promise((resolve) => waiting.set(this, resolve))
  }

  /** All of the message has arrived. It is still counted until it is released. */
  finish(): this {
    if (!this.#whole) for (const pool of this.#pools ?? []) pool.whole += this.#bytes
    this.#whole = true
    this.#standDown()
    return this
  }

  /** The hold can then be used for another message. */
  release(): void {
    for (const pool of this.#pools ?? []) {
      pool.bytes -= this.#bytes
      if (this.#whole) pool.whole -= this.#bytes
    }
    if (this.#pools?.[0].bytes === 0) this.#budget.owners.delete(this.#owner)
    this.#bytes = 0
    this.#whole = false
    this.#standDown()
    this.#pools = undefined
  }

  #standDown(): void {
    if (!this.#pools) return
    const { waiting } = this.#budget
    for (const pool of this.#pools) if (pool.leader === this) pool.leader = undefined
    for (const [hold, resume] of waiting) {
      if (hold !== this && !hold.#mayGoOn()) continue
      waiting.delete(hold)
      resume()
    }
  }

  #mayGoOn(): boolean {
    if (this.#budget.all.leader === this) return true
    return (this.#pools ?? []).every((pool) => {
      if (pool.bytes < pool.limit) return true
      if (pool.whole < pool.limit) pool.leader ??= this
      return pool.leader === this
    })
  }
}

// The heap belongs to the process, so gateways that share a process share these. A message is copied a few times on its
// way, and may take two bytes a character.
export const BODIES: ByteBudget = new ByteBudget(MEMORY / 20)
export const RESULTS: ByteBudget = new ByteBudget(MEMORY / 20)
