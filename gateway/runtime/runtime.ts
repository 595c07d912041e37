import { isDeepStrictEqual } from 'node:util'
import type { Config } from '../config/schema.ts'
import { messageOf } from '../model/errors.ts'
import type { Connection } from '../upstream/connection.ts'
import { ApprovalWatch } from './approval-watch.ts'
import { warnOfMistakes } from './config-checks.ts'
import { OpenStreams } from './open-streams.ts'
import { closeSources, openSnapshot, type Resources, type Snapshot } from './snapshot.ts'
import { keepStartupKeys } from './startup-keys.ts'

export type RuntimeParts = Omit<Resources, 'streams' | 'approvalWatch' | 'mask' | 'ownUrl'>

export interface ConfigStatus {
  /** Why the newest configuration was refused, while the last good one serves. */
  error?: string
  /** The keys that have changed, and that only a restart applies. */
  restart_needed?: string[]
}

/** Holds the current snapshot, and swaps in a new one whole. It has no listener, so commands use it too. */
export class Runtime {
  status: ConfigStatus = {}
  /** The main listener's address, once it listens. */
  url = ''
  readonly #resources: Resources
  /** The connections that a reload has replaced or removed, until their calls have finished. */
  readonly #retiring = new Set<Connection>()
  #now!: Snapshot
  #reloading: Promise<unknown> = Promise.resolve()
  #closed = false

  static async open(config: Config, parts: RuntimeParts): Promise<Runtime> {
    const runtime = new Runtime(parts)
    runtime.#now = await openSnapshot(config, runtime.#resources)
    return runtime
  }

  private constructor(parts: RuntimeParts) {
    const streams = new OpenStreams(() => this.#now)
    const approvalWatch = new ApprovalWatch(() => this.#now)
    this.#resources = {
      ...parts,
      streams,
      approvalWatch,
      ownUrl: () => this.url,
      mask: (text) => this.#now.masker.text(text),
    }
  }

  current(): Snapshot {
    return this.#now
  }

  /** Serves the configuration that `load` returns. If that fails, the last good one goes on serving, and this rejects. */
  reload(load: () => Config): Promise<void> {
    const turn = this.#reloading.then(() => this.#swap(load())).catch((error: unknown) => this.#refuse(error))
    this.#reloading = turn.catch(() => {})
    return turn
  }

  async close(): Promise<void> {
    this.#closed = true
    this.#resources.approvalWatch.stop()
    await this.#reloading
    const connections = [...connectionsOf(this.#now), ...this.#retiring]
    await Promise.all([
      closeSources(this.#now),
      this.#now.credentialKeeper?.close(),
      ...connections.map((it) => it.close()),
    ])
  }

  async #swap(wanted: Config): Promise<void> {
    if (this.#closed) return
    const { events, streams, log } = this.#resources
    const previous = this.#now
    const { config, kept } = keepStartupKeys(wanted, previous.config)
    const changed = !isDeepStrictEqual(config, previous.config)
    if (changed) this.#now = await openSnapshot(config, this.#resources, previous)
    if (kept.length > 0 && !isDeepStrictEqual(kept, this.status.restart_needed))
      log.warn({ keys: kept }, 'these keys cannot change while the gateway runs; restart it to apply them')
    if (changed || this.status.error !== undefined) log.info({}, 'reloaded the configuration')
    this.status = kept.length > 0 ? { restart_needed: kept } : {}
    if (!changed) return
    events.emit('reloaded', 'config', 'ok')
    const {
      upstreams,
      config: { limits },
    } = this.#now
    for (const { connection, settings } of upstreams.values()) connection.adopt(settings, limits.max_response)
    warnOfMistakes(this.#now, previous)
    const current = connectionsOf(this.#now)
    for (const connection of connectionsOf(previous)) if (!current.has(connection)) void this.#retire(connection)
    if (!isDeepStrictEqual(listSettings(config), listSettings(previous.config))) streams.toolsChanged()
    await closeSources(previous, this.#now)
  }

  #refuse(thrown: unknown): never {
    const { events, log, mask } = this.#resources
    const error = mask(messageOf(thrown))
    if (error !== this.status.error) {
      log.error({ error }, 'kept the last good configuration')
      events.emit('reloaded', 'config', 'failed')
    }
    this.status = { ...this.status, error }
    throw thrown
  }

  /** Ends a connection's listening streams now, and closes it once its calls have finished. */
  async #retire(connection: Connection): Promise<void> {
    this.#retiring.add(connection)
    const idle = connection.retire()
    this.#resources.streams.stopListening(connection)
    await idle
    await connection.close()
    this.#retiring.delete(connection)
  }
}

function connectionsOf({ upstreams }: Snapshot): Set<Connection> {
  return new Set([...upstreams.values()].map((it) => it.connection))
}

/** The settings on which a caller's list of tools depends. A rotated credential must not make every client list again. */
function listSettings({ subagents, agents, mode, observe, policy, pins, upstreams }: Config): unknown {
  const overrides = Object.entries(upstreams).flatMap(([name, { tools, preset }]) =>
    tools || preset ? [[name, tools, preset]] : [],
  )
  return { subagents, agents, mode, observe, policy, pins, overrides }
}
