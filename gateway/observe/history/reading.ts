import { inflateRawSync } from 'node:zlib'
import { parseExact } from '../../json/exact.ts'
import type { Counts, Entry, EntryDetail, Timeline } from '../shapes.ts'
import { ENTRIES_PER_BLOCK, type HistoryDatabase } from './database.ts'
import type { AgentAbout, RunAbout } from './item.ts'

export interface SeenRun extends Counts {
  id: string
  at: number
  about: RunAbout
}

export interface SeenAgent extends Counts {
  id: string
  recent: string
  about: AgentAbout
}

export interface TimelineQuery {
  /** An agent's key. */
  agent?: string
  /** Only what was denied or held. */
  flagged?: boolean
  before?: number
}

const PAGE = 100
/** Five times the default `subagents.max_per_run`, which bounds only those that were admitted. */
const MAX_AGENTS = 5000

const COMMON = `'id', id, 'allowed', allowed, 'denied', denied, 'held', held, 'about', json(about)`
const RUN = `json_object(${COMMON}, 'at', at)`

/** The latest active first. Each word must be in the run's id, name, user or request, or in an agent's id, type or task. */
export function seenRuns(db: HistoryDatabase, words: string[], limit: number, user?: string): SeenRun[] {
  const sql = `SELECT json_group_array(${RUN}) AS json FROM (
    SELECT * FROM runs WHERE (?3 = '' OR about->>1 = ?3) AND NOT EXISTS (
      SELECT 1 FROM json_each(?1) AS word
      WHERE NOT instr(lower(runs.about), lower(word.value)) AND instr(runs.id, word.value) <> 1 AND NOT EXISTS (
        SELECT 1 FROM agents WHERE agents.run = runs.id
          AND instr(lower(json_array(agents.about->'path', agents.about->'type', agents.about->'task')), lower(word.value))))
    ORDER BY last DESC LIMIT ?2)`
  const asStored = words.map((word) => JSON.stringify(word).slice(1, -1))
  return db.select(sql, JSON.stringify(asStored), limit, user ?? '') ?? []
}

/** The place of the latest decision whose id starts so. No index is kept for this, since every call would pay for it. */
export function placeOfDecision(db: HistoryDatabase, id: string): number | undefined {
  return db.select(`SELECT n AS json FROM entries WHERE instr(entry, ?1) ORDER BY n DESC LIMIT 1`, `"id":"${id}`)
}

export function seenRun(db: HistoryDatabase, id: string): SeenRun | undefined {
  return db.select(`SELECT ${RUN} AS json FROM runs WHERE id = ?1`, id)
}

export function seenAgents(db: HistoryDatabase, runId: string): SeenAgent[] {
  const sql = `SELECT json_group_array(json_object(${COMMON}, 'recent', recent)) AS json
    FROM (SELECT * FROM agents WHERE run = ?1 ORDER BY rowid LIMIT ${MAX_AGENTS})`
  return db.select(sql, runId) ?? []
}

/** One page, newest first. Each form of the query walks its own index, so its cost does not grow with the run. */
export function timeline(db: HistoryDatabase, runId: string, { agent, flagged, before }: TimelineQuery): Timeline {
  const by = agent === undefined ? 'run' : 'agent'
  const sql = `SELECT json_group_array(json(entry)) AS json FROM (
    SELECT entry FROM entries INDEXED BY ${flagged ? 'flagged' : 'entries'}_by_${by}
    WHERE ${by} = ?1 AND +run = ?3 AND n < ?2 ${flagged ? 'AND flagged' : ''} ORDER BY n DESC LIMIT ${PAGE + 1})`
  const entries = db.select<Entry[]>(sql, agent ?? runId, before ?? Number.MAX_SAFE_INTEGER, runId) ?? []
  return { entries: entries.slice(0, PAGE), more: entries.length > PAGE }
}

export function entryDetail(db: HistoryDatabase, n: number): EntryDetail | undefined {
  const sql = `SELECT json_array(json(entry), hex(lines), run) AS json FROM entries, blocks WHERE n = ?1 AND id = ?2`
  const found = db.select<[Entry, string, string]>(sql, n, Math.floor(n / ENTRIES_PER_BLOCK))
  if (!found) return undefined
  const lines = inflateRawSync(Buffer.from(found[1], 'hex')).toString().split('\n')
  return { run_id: found[2], entry: found[0], record: parseExact(lines[n % ENTRIES_PER_BLOCK] ?? '{}') }
}
