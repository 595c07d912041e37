import type { Events } from '../../decide/events.ts'
import type { RunDirectory } from '../../runs/directory.ts'

/** Counts live sub-agents in the store. After one look at every run, it reads only those that may have some. */
export class LiveAgents {
  readonly #directory: () => RunDirectory
  /** Absent until the first count, so that a gateway which is never scraped keeps nothing. */
  #runs: Set<string> | undefined
  #seeded = false

  constructor(directory: () => RunDirectory, events: Events) {
    this.#directory = directory
    events.on('decided', ({ record: { input }, caller }) => {
      if (caller && (input.launch || caller.shown.chain.length > 1)) this.#runs?.add(caller.runId)
    })
  }

  async count(): Promise<number> {
    this.#runs ??= new Set()
    const runs = this.#runs
    if (!this.#seeded) {
      for (const run of await this.#directory().list())
        if (run.status === 'active' && run.subagents > 0) runs.add(run.id)
      this.#seeded = true
    }
    let total = 0
    for (const id of [...runs]) {
      // Taken out first, so that a launch during the read puts it back.
      runs.delete(id)
      const live = await this.#liveIn(id).catch((error) => {
        runs.add(id)
        throw error
      })
      if (live > 0) runs.add(id)
      total += live
      // SQLite answers without ever yielding, and calls must not wait for a scrape.
      await new Promise(setImmediate)
    }
    return total
  }

  async #liveIn(id: string): Promise<number> {
    const run = await this.#directory().byId(id)
    if (run?.status !== 'active') return 0
    const { agents } = await this.#directory().show(run)
    return agents.filter(({ path, status }) => path.length > 1 && status === 'active').length
  }
}
