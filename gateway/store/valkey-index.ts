import { hash } from 'node:crypto'
import type { Clock } from '../model/runtime.ts'
import { RUN_DESCRIPTION, RUN_SPACE, type RunPosition, type RunQuery } from './store.ts'
import { PREFIX, type ValkeyServers } from './valkey-servers.ts'

/** Besides runs, the spaces that are listed often. SCAN would walk past every run to find them. */
const LISTED = ['approval:', 'credential:']

// The braces put these in one slot of a cluster.
/** A sorted set with equal scores, so it is ordered by its members: the terms by which spaces are found. */
const TERMS = `${PREFIX}{index}:terms`
/** Each entry, scored by when its space may have expired. */
const ENTRIES = `${PREFIX}{index}:entries`
/** It has `built` once a scan has ended, and `next`, the time of the next scan. */
const SCANS = `${PREFIX}{index}:scans`

const SWEEP_INTERVAL_MS = 10_000
const BATCH = 200
/** A scan is repeated after this many times its own duration. */
const SCAN_PAUSE = 200
/** With fewer keys than this, a search that finds nothing can afford a scan. */
const FEW_KEYS = 5000

const ADD = `
for _, it in ipairs(cjson.decode(ARGV[1])) do
  redis.call('ZADD', KEYS[2], 'GT', it.due, it.entry)
  for _, term in ipairs(it.terms) do redis.call('ZADD', KEYS[1], 0, term) end
end
return 1`
// An entry whose time has been put off meanwhile belongs to a space that is being written again.
const REMOVE = `
for _, it in ipairs(cjson.decode(ARGV[1])) do
  if tonumber(redis.call('ZSCORE', KEYS[2], it.entry) or 0) <= tonumber(it.due) then
    redis.call('ZREM', KEYS[2], it.entry)
    redis.call('ZREM', KEYS[1], unpack(it.terms))
  end
end
return 1`
const NOTE_SCAN = `
if (redis.call('HGET', KEYS[1], 'next') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'next', ARGV[2], 'built', 1)
return 1`

/** A space's name, followed for a run by its start and digests of its name and user, with blanks between. */
type Entry = string
type Due = [entry: Entry, due: number]

/**
 * Finds spaces without a scan. In a cluster it cannot share a transaction with them, so an entry is written before its
 * space and removed after it. A scan in the background adds what release 0.1.0 writes, or what a failover has lost.
 */
export class ValkeyIndex {
  readonly #servers: ValkeyServers
  readonly #clock: Clock
  #built = false
  #scanning: Promise<void> | undefined
  #timer: NodeJS.Timeout | undefined
  #closed = false

  constructor(servers: ValkeyServers, clock: Clock) {
    this.#servers = servers
    this.#clock = clock
    servers.define('addEntries', 2, ADD)
    servers.define('removeEntries', 2, REMOVE)
    servers.define('noteScan', 1, NOTE_SCAN)
    this.#schedule()
  }

  /** Runs `commit`, with the entry that its space needs in place. */
  async around(
    space: string,
    change: { description?: string; keepUntil: number; essential?: boolean },
    commit: () => Promise<boolean>,
  ): Promise<boolean> {
    const entry = entryOf(space, change.description)
    if (!entry) return commit()
    const due: Due = [entry, change.keepUntil]
    await this.#write('addEntries', [due], change.essential)
    if (await commit()) return true
    // Of several first calls of a run, one wins. The sweep removes the others' entries if this fails.
    if (entry !== space) await this.#settle([due]).catch(() => {})
    return false
  }

  async findRuns(query: RunQuery): Promise<RunPosition[]> {
    const { name, idPrefix, after, limit } = query
    const [prefix, isSearch] = [prefixOf(query), name !== undefined || idPrefix !== undefined]
    const find = (): Promise<string[]> => this.#terms(prefix, after && `${digits(after.startedAt)} ${after.id}`, limit)
    let terms = await find()
    if (terms.length === 0 && isSearch && (await this.#hasFewKeys())) terms = await this.#scan().then(find)
    return terms.map((term) => {
      const [started, id = ''] = term.split(' ').slice(-2)
      return { id, startedAt: Number(started) }
    })
  }

  async spaces(prefix: string): Promise<string[]> {
    const names = new Set<string>()
    if (LISTED.includes(prefix)) {
      const listed = await this.#terms(prefix, undefined, -1)
      const exists = (key: string): Promise<number> => this.#servers.read(key, (client) => client.exists(key))
      for (let i = 0; i < listed.length; i += BATCH)
        await Promise.all(listed.slice(i, i + BATCH).map(async (it) => (await exists(PREFIX + it)) && names.add(it)))
    } else {
      await this.#eachBatch(prefix, (batch) => {
        for (const name of batch) names.add(name)
      })
    }
    return [...names]
  }

  close(): void {
    this.#closed = true
    clearTimeout(this.#timer)
  }

  /** In descending order. */
  async #terms(prefix: string, before = '~', limit = -1): Promise<string[]> {
    this.#built ||= (await this.#servers.read(SCANS, (client) => client.hexists(SCANS, 'built'))) === 1
    if (!this.#built) await this.#scan()
    return this.#servers.read(TERMS, (it) =>
      it.zrevrangebylex(TERMS, `(${prefix}${before}`, `[${prefix}`, 'LIMIT', 0, limit),
    )
  }

  #schedule(): void {
    const again = (): unknown => this.#closed || this.#schedule()
    this.#timer = setTimeout(() => this.#sweep().then(again, again), SWEEP_INTERVAL_MS).unref()
  }

  async #sweep(): Promise<void> {
    const now = this.#clock()
    for (let more = true; more; ) {
      const entries = await this.#servers.read(ENTRIES, (it) =>
        it.zrangebyscore(ENTRIES, '-inf', now, 'LIMIT', 0, BATCH),
      )
      await this.#settle(entries.map((entry) => [entry, now]))
      more = entries.length === BATCH
    }
    const next = await this.#nextScan()
    if (next !== '' && Number(next) > now) return
    // Putting the next scan off keeps the other gateways from starting this one too.
    if (next === '' || (await this.#servers.write('noteScan', [SCANS, next, now + 3_600_000], true))) await this.#scan()
  }

  /** Removes the entries whose spaces are gone, and gives the others the time that their spaces have left. */
  async #settle(entries: Due[]): Promise<void> {
    const current = await Promise.all(entries.map(([entry]) => this.#current(spaceOf(entry))))
    const gone = entries.filter(([entry], i) => current[i]?.[0] !== entry)
    await this.#write('removeEntries', gone, true)
    await this.#write(
      'addEntries',
      current.filter((it) => it !== undefined),
      true,
    )
  }

  #scan(): Promise<void> {
    this.#scanning ??= (async () => {
      const began = performance.now()
      await this.#eachBatch('', async (names) => {
        const indexed = names.filter((it) => it.startsWith(RUN_SPACE) || entryOf(it))
        const current = await Promise.all(indexed.map((it) => this.#current(it)))
        await this.#write(
          'addEntries',
          current.filter((it) => it !== undefined),
          true,
        )
      })
      const next = Math.ceil(this.#clock() + SCAN_PAUSE * (performance.now() - began))
      await this.#servers.write('noteScan', [SCANS, await this.#nextScan(), next], true)
    })().finally(() => {
      this.#scanning = undefined
    })
    return this.#scanning
  }

  async #nextScan(): Promise<string> {
    return (await this.#servers.read(SCANS, (client) => client.hget(SCANS, 'next'))) ?? ''
  }

  async #hasFewKeys(): Promise<boolean> {
    return (await this.#servers.onEach((node) => node.dbsize())).reduce((a, b) => a + b) < FEW_KEYS
  }

  /** The entry that a space should have now. */
  async #current(space: string): Promise<Due | undefined> {
    const key = PREFIX + space
    const [description, left] = await this.#servers.read(key, (it) =>
      Promise.all([it.hget(key, RUN_DESCRIPTION), it.pttl(key)]),
    )
    const entry = left === -2 ? undefined : entryOf(space, description ?? undefined)
    return entry === undefined ? undefined : [entry, this.#clock() + Math.max(left, SWEEP_INTERVAL_MS)]
  }

  async #eachBatch(prefix: string, take: (names: string[]) => unknown): Promise<void> {
    await this.#servers.onEach(async (node) => {
      let cursor = '0'
      do {
        const [next, keys] = await node.scan(cursor, 'MATCH', `${PREFIX}${prefix}*`, 'COUNT', BATCH)
        await take(keys.map((key) => key.slice(PREFIX.length)))
        cursor = next
      } while (cursor !== '0')
    })
  }

  async #write(script: string, entries: Due[], essential?: boolean): Promise<void> {
    // Lua would print a time in milliseconds with too few digits, so it goes as text.
    const items = entries.map(([entry, due]) => ({ entry, due: String(Math.ceil(due)), terms: termsOf(entry) }))
    if (items.length > 0) await this.#servers.write(script, [TERMS, ENTRIES, JSON.stringify(items)], essential)
  }
}

function entryOf(space: string, description?: string): Entry | undefined {
  if (LISTED.some((prefix) => space.startsWith(prefix))) return space
  if (description === undefined || !space.startsWith(RUN_SPACE)) return undefined
  const { run = '', user = '', startedAt = 0 } = JSON.parse(description)
  return `${space} ${digits(startedAt)} ${digest(run)} ${digest(user)}`
}

function spaceOf(entry: Entry): string {
  return entry.startsWith(RUN_SPACE) ? entry.slice(0, entry.indexOf(' ')) : entry
}

/** Each of a run's terms ends in its start and its id. */
function termsOf(entry: Entry): string[] {
  if (!entry.startsWith(RUN_SPACE)) return [entry]
  const [id, started, name, user] = entry.slice(RUN_SPACE.length).split(' ')
  return ['t', `u ${user}`, `n ${name} ${user}`, `i ${id}`].map((prefix) => `${prefix} ${started} ${id}`)
}

function prefixOf({ name, user, idPrefix }: RunQuery): string {
  if (idPrefix !== undefined) return `i ${idPrefix}`
  const owner = user === undefined ? '' : `${digest(user)} `
  if (name !== undefined) return `n ${digest(name)} ${owner}`
  return owner ? `u ${owner}` : 't '
}

function digits(time: number): string {
  return String(Math.floor(time)).padStart(13, '0')
}

function digest(text: unknown): string {
  return hash('sha256', String(text), 'base64url').slice(0, 16)
}
