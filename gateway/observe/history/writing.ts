import { deflateRawSync } from 'node:zlib'
import type { ShownPrincipal } from '../../audit/masker.ts'
import type { Counts, Entry } from '../shapes.ts'
import { ENTRIES_PER_BLOCK, type HistoryDatabase } from './database.ts'
import { agentAbout, type Item, runAbout } from './item.ts'

/** How many of an agent's latest outcomes are kept for its strip. */
const RECENT = 24
/** About how many entries one step of pruning takes, so that no step is long. */
const PRUNE_STEP = 512

const SUMS = `last = excluded.last, allowed = allowed + excluded.allowed, denied = denied + excluded.denied,
  held = held + excluded.held`
const TALLY = 'value->>0, value->>1, value->>2, value->>3, value->>4'

const SQL = {
  block: 'INSERT INTO blocks (at, lines) VALUES (?1, ?2)',
  entries: 'INSERT INTO entries SELECT value->>0, value->>1, value->>2, value->>3, value->4 FROM json_each(?1)',
  runs: `INSERT INTO runs SELECT ${TALLY}, value->>5, value->6 FROM json_each(?1) WHERE true
    ON CONFLICT DO UPDATE SET ${SUMS}, at = excluded.at,
      about = iif(excluded.about->>2 IS NULL, about, excluded.about)`,
  agents: `INSERT INTO agents SELECT ${TALLY}, value->>5, value->>6, value->7 FROM json_each(?1) WHERE true
    ON CONFLICT DO UPDATE SET ${SUMS}, recent = substr(recent || excluded.recent, -${RECENT})`,
  ended: `UPDATE entries SET entry = json_set(entry, '$.ended', late.value->1)
    FROM json_each(?1) AS late WHERE n = late.value->>0`,
  size: `SELECT (page_count - freelist_count) * page_size AS json
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  oldest: 'SELECT at AS json FROM blocks ORDER BY id LIMIT 1',
  stepEnd: `SELECT max(n) / ${ENTRIES_PER_BLOCK} AS json FROM (SELECT n FROM entries ORDER BY n LIMIT ${PRUNE_STEP})`,
  expiredEnd: 'SELECT max(id) AS json FROM blocks WHERE id <= ?1 AND at < ?2',
  prune: [
    `DELETE FROM blocks WHERE id < ?1 / ${ENTRIES_PER_BLOCK}`,
    'DELETE FROM entries WHERE n < ?1',
    'DELETE FROM runs WHERE last < ?1',
    'DELETE FROM agents WHERE last < ?1',
  ],
}

const COUNT_OF = { allow: 'allowed', deny: 'denied', ask: 'held', admin: undefined } as const

interface Tally extends Counts {
  last: Item
  who: ShownPrincipal
  recent: string
}

/** Stores up to a block's worth, and gives each entry its `n`. Lines of one block are alike, and so pack very small. */
export function writeBlock(db: HistoryDatabase, items: Item[], now: number): void {
  const packed = deflateRawSync(items.map(({ line }) => line).join(''), { level: 1 })
  db.transact(() => {
    const first = db.run(SQL.block, now, packed) * ENTRIES_PER_BLOCK
    for (const [i, { entry }] of items.entries()) entry.n = first + i
    const flagged = ({ outcome }: Entry): number => (outcome === 'deny' || outcome === 'ask' ? 1 : 0)
    const entries = items.map(({ runId, agentKey, entry }) => [entry.n, runId, agentKey, flagged(entry), entry])
    db.run(SQL.entries, JSON.stringify(entries))
    const runs = tally(items, 'runId', ({ last, who }) => [last.entry.at, runAbout(who)])
    db.run(SQL.runs, runs)
    const agents = tally(items, 'agentKey', ({ last, who, recent }) => [
      last.runId,
      recent.slice(-RECENT),
      agentAbout(who),
    ])
    db.run(SQL.agents, agents)
  })
}

/** For calls that were answered after their decision was stored. */
export function writeEndings(db: HistoryDatabase, entries: Entry[]): void {
  db.run(SQL.ended, JSON.stringify(entries.map(({ n, ended }) => [n, ended])))
}

/** Drops a few of the oldest entries, if there are too many or they are too old. False when there was no need. */
export function pruneStep(db: HistoryDatabase, maxBytes: number, keepFrom: number): boolean {
  const full = (db.select<number>(SQL.size) ?? 0) > maxBytes
  if (!full && (db.select<number>(SQL.oldest) ?? Infinity) >= keepFrom) return false
  return db.transact(() => {
    const end = db.select<number>(SQL.stepEnd)
    const block = full || end === undefined ? end : db.select<number>(SQL.expiredEnd, end, keepFrom)
    if (block === undefined) return false
    for (const sql of SQL.prune) db.run(sql, (block + 1) * ENTRIES_PER_BLOCK)
    return true
  })
}

/** One row of counts for each run or agent, as JSON. */
function tally(items: Item[], by: 'runId' | 'agentKey', rest: (tally: Tally) => unknown[]): string {
  const tallies = new Map<string, Tally>()
  for (const item of items) {
    const { who } = item
    const count = COUNT_OF[item.entry.outcome]
    if (!who || !count) continue
    const it = tallies.get(item[by]) ?? { allowed: 0, denied: 0, held: 0, recent: '', last: item, who }
    tallies.set(item[by], it)
    it[count]++
    it.recent += count[0]
    it.last = item
    // Not every token of a run carries its instruction.
    if (who.instruction) it.who = who
  }
  return JSON.stringify(
    [...tallies].map(([id, it]) => [id, it.last.entry.n, it.allowed, it.denied, it.held, ...rest(it)]),
  )
}
