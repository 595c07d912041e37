import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { type JsonObject, valueAt } from '../json/value.ts'
import { ACCESS_LEVELS } from '../model/grant.ts'
import type { ToolFacts } from '../model/policy-input.ts'
import type { Clock } from '../model/runtime.ts'
import { UpstreamError, type View } from './client.ts'
import { describeTool } from './tool-access.ts'

export interface CatalogueEntry {
  facts: ToolFacts
  inputSchema: unknown
  /** As the upstream listed it. It may list one name twice. */
  definitions: JsonObject[]
}

type Tools = ReadonlyMap<string, CatalogueEntry>

interface CachedList {
  tools?: Tools
  fetchedAt: number
  fetching?: Promise<Tools>
}

export interface CatalogueOptions {
  server: string
  fetch(view: View): Promise<unknown[]>
  /** Hears of each list that is fetched whole, and of each page that a client is sent. */
  onList(items: readonly unknown[], whole: boolean, last?: boolean): void
  clock: Clock
}

/** How long a change can go unnoticed when the upstream announces none and nobody lists. */
const FRESH_MS = 60_000
/** The least time between fetches that unknown names cause. */
const MISS_COOLDOWN_MS = 1000
const MAX_VIEWS = 10_000
/** This counts lists across all views. A list that falls out is only fetched again. */
const MAX_DISTINCT_LISTS = 64

/** An upstream's tools as the gateway itself has fetched them. Each session has its own, since servers vary them. */
export class Catalogue {
  readonly #options: CatalogueOptions
  readonly #byView = new LRUCache<string, CachedList>({ max: MAX_VIEWS, ttl: 2 * FRESH_MS, ttlAutopurge: true })
  /** Most sessions see the same list, and share one copy of it. */
  readonly #lists = new LRUCache<string, Tools>({ max: MAX_DISTINCT_LISTS, ttl: 2 * FRESH_MS, ttlAutopurge: true })

  constructor(options: CatalogueOptions) {
    this.#options = options
  }

  /** Throws `UpstreamError`, since a tool whose access is not known must not be called. */
  async find(view: View, name: string): Promise<CatalogueEntry | undefined> {
    const key = keyOf(view)
    const cached = this.#byView.get(key) ?? { fetchedAt: -Infinity }
    const age = this.#options.clock() - cached.fetchedAt
    const entry = cached.tools?.get(name)
    if (age >= 0 && age < (entry ? FRESH_MS : MISS_COOLDOWN_MS)) return entry
    this.#byView.set(key, cached)
    cached.fetching ??= this.#fetch(view, cached).finally(() => {
      cached.fetching = undefined
    })
    return (await cached.fetching).get(name)
  }

  /** Drops a view's list, when the upstream says that its tools changed or the session ends. */
  forget(view: View): void {
    this.#byView.delete(keyOf(view))
  }

  clear(): void {
    this.#byView.clear()
  }

  /** Forgets a view if a list that a client is getting shows it to be out of date. */
  compare(view: View, items: readonly unknown[], last = true): void {
    this.#options.onList(items, false, last)
    const tools = this.#byView.get(keyOf(view))?.tools
    if (!tools) return
    const differs = (item: unknown): boolean => {
      const entry = this.#entry(item)
      return entry !== undefined && JSON.stringify(entry) !== JSON.stringify(tools.get(entry.facts.name))
    }
    if (items.some(differs)) this.forget(view)
  }

  async #fetch(view: View, cached: CachedList): Promise<Tools> {
    const items = await this.#options.fetch(view).catch((error: unknown) => {
      // A server that has only resources or prompts.
      if (error instanceof UpstreamError && error.rpcError?.code === -32601) return []
      throw error
    })
    this.#options.onList(items, true)
    const digest = hash('sha256', JSON.stringify(items))
    cached.tools = this.#lists.get(digest) ?? this.#index(items)
    cached.fetchedAt = this.#options.clock()
    this.#lists.set(digest, cached.tools)
    return cached.tools
  }

  #index(items: unknown[]): Tools {
    const tools = new Map<string, CatalogueEntry>()
    const rank = (entry: CatalogueEntry): number => ACCESS_LEVELS.indexOf(entry.facts.access)
    for (const item of items) {
      const entry = this.#entry(item)
      if (!entry) continue
      // Of two tools with one name, either might be the one that runs.
      const other = tools.get(entry.facts.name)
      const definitions = other?.definitions ?? []
      definitions.push(...entry.definitions)
      tools.set(entry.facts.name, { ...(other && rank(other) >= rank(entry) ? other : entry), definitions })
    }
    return tools
  }

  #entry(item: unknown): CatalogueEntry | undefined {
    const name = valueAt(item, 'name')
    if (typeof name !== 'string') return undefined
    const facts = describeTool(this.#options.server, name, valueAt(item, 'annotations'))
    return { facts, inputSchema: valueAt(item, 'inputSchema'), definitions: [item as JsonObject] }
  }
}

function keyOf({ modern, version, session, capabilities, credential }: View): string {
  const key = modern
    ? `version ${version} ${capabilities ? hash('sha256', capabilities) : ''}`
    : `session ${session ?? ''}`
  return credential?.owner ? `${credential.owner} ${credential.since} ${key}` : key
}
