import type { Events } from '../../decide/events.ts'
import type { RunDirectory } from '../../runs/directory.ts'

/** One count reads no more runs than this, and takes the others as they were at their last reading. */
const READ_PER_COUNT = 2000
const MAX_REMEMBERED = 100_000

/** Counts live sub-agents in the store: those of the newest runs at the first count, and of each run seen to have one since. */
export class LiveAgents {
  readonly #directory: () => RunDirectory
  /** Each run's last count, the stalest first. Absent until the first count, so that a gateway which is never scraped keeps nothing. */
  #runs: Map<string, number> | undefined
  #seeded = false

  constructor(directory: () => RunDirectory, events: Events) {
    this.#directory = directory
    events.on('decided', ({ record: { input }, caller }) => {
      if (caller && (input.launch || caller.shown.chain.length > 1)) this.#note(caller.runId)
    })
  }

  async count(): Promise<number> {
    this.#runs ??= new Map()
    const runs = this.#runs
    if (!this.#seeded) {
      for (const run of (await this.#directory().list()).runs)
        if (run.status === 'active' && run.subagents > 0) this.#note(run.id)
      this.#seeded = true
    }
    for (const [id, before] of [...runs].slice(0, READ_PER_COUNT)) {
      // Taken out first, so that a launch during the read puts it back.
      runs.delete(id)
      const live = await this.#liveIn(id).catch((error) => {
        runs.set(id, before)
        throw error
      })
      if (live > 0) runs.set(id, live)
      // SQLite answers without ever yielding, and calls must not wait for a scrape.
      await new Promise(setImmediate)
    }
    return [...runs.values()].reduce((sum, live) => sum + live, 0)
  }

  /** It counts as one until it is read. */
  #note(id: string): void {
    if (this.#runs && !this.#runs.has(id) && this.#runs.size < MAX_REMEMBERED) this.#runs.set(id, 1)
  }

  async #liveIn(id: string): Promise<number> {
    const run = await this.#directory().byId(id)
    if (run?.status !== 'active') return 0
    const { agents } = await this.#directory().show(run)
    return agents.filter(({ path, status }) => path.length > 1 && status === 'active').length
  }
}
