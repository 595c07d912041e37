import { StoreFullError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import { type Change, RUN_DESCRIPTION, type RunPosition, type RunQuery, type Store } from './store.ts'
import { ValkeyIndex } from './valkey-index.ts'
import { PREFIX, type ServerOptions, VALKEY_IS_FULL, ValkeyServers } from './valkey-servers.ts'

export interface ValkeyOptions extends ServerOptions {
  clock: Clock
}

const COMMIT = `
local change = cjson.decode(ARGV[1])
for _, it in ipairs(change.expect) do
  if redis.call('HGET', KEYS[1], it[1]) ~= it[2] then return 0 end
end
for _, it in ipairs(change.add) do
  if it.max and tonumber(redis.call('HGET', KEYS[1], it.field) or 0) + it.by > it.max then return 0 end
end
for _, it in ipairs(change.set) do
  if it[2] then redis.call('HSET', KEYS[1], it[1], it[2]) else redis.call('HDEL', KEYS[1], it[1]) end
end
for _, it in ipairs(change.add) do redis.call('HINCRBY', KEYS[1], it.field, it.by) end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return 1`

/** Throws if the server is unfit to hold run state. One that is merely down is waited for, refusing calls meanwhile. */
export async function openValkey(options: ValkeyOptions): Promise<Store> {
  const servers = new ValkeyServers(options)
  const store = new ValkeyStore(servers, options.clock)
  try {
    await servers.start()
  } catch (error) {
    await store.close()
    throw error
  }
  return store
}

/** Each space is one hash, so in a cluster a run lies in one slot and changes in one step. */
class ValkeyStore implements Store {
  readonly #servers: ValkeyServers
  readonly #index: ValkeyIndex
  readonly #clock: Clock

  constructor(servers: ValkeyServers, clock: Clock) {
    this.#servers = servers
    this.#index = new ValkeyIndex(servers, clock)
    this.#clock = clock
    servers.define('commit', 1, COMMIT)
  }

  async read(space: string, fields: readonly string[]): Promise<(string | undefined)[]> {
    const key = PREFIX + space
    const values = await this.#servers.read(key, (client) => client.hmget(key, ...fields))
    return values.map((value) => value ?? undefined)
  }

  async readAll(space: string): Promise<Map<string, string>> {
    const key = PREFIX + space
    return new Map(Object.entries(await this.#servers.read(key, (client) => client.hgetall(key))))
  }

  commit(space: string, { expect, set, add, keepUntil, essential }: Change): Promise<boolean> {
    const pairs = (map: Change['set']): unknown[] => Array.from(map, ([field, value]) => [field, value ?? false])
    const change = JSON.stringify({ expect: pairs(expect), set: pairs(set), add })
    // Relative, so that Valkey's clock need not agree with the gateway's.
    const keepFor = Math.max(1, Math.ceil(keepUntil - this.#clock()))
    return this.#index.around(space, { description: set.get(RUN_DESCRIPTION), keepUntil, essential }, () =>
      this.#servers.write('commit', [PREFIX + space, change, keepFor], essential),
    )
  }

  spaces(prefix: string): Promise<string[]> {
    return this.#index.spaces(prefix)
  }

  findRuns(query: RunQuery): Promise<RunPosition[]> {
    return this.#index.findRuns(query)
  }

  async whyFull(): Promise<string | undefined> {
    try {
      // A script that may write is refused up front by a full server.
      await this.#servers.onEach((node) => node.eval('#!lua\nreturn 0', 0))
      return undefined
    } catch (error) {
      if (error instanceof StoreFullError) return VALKEY_IS_FULL
      throw error
    }
  }

  async close(): Promise<void> {
    this.#index.close()
    this.#servers.close()
  }
}
