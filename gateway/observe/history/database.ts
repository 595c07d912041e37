import { closeSync, mkdirSync, openSync } from 'node:fs'
import { dirname } from 'node:path'
import Database from 'libsql'

/** Raised with any change to the tables or to the JSON in them. A file of another version is never touched. */
const HISTORY_VERSION = 1

export const IN_MEMORY = ':memory:'

/** How long to wait for another gateway that shares the file. It blocks this one, so it is short. */
const BUSY_TIMEOUT_MS = 500

// An entry's n is its block's id times ENTRIES_PER_BLOCK, plus its line in that block.
export const ENTRIES_PER_BLOCK = 256

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS blocks (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, lines BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS entries (n INTEGER PRIMARY KEY, run TEXT, agent TEXT, flagged INTEGER, entry TEXT);
  CREATE INDEX IF NOT EXISTS entries_by_run ON entries (run);
  CREATE INDEX IF NOT EXISTS entries_by_agent ON entries (agent);
  CREATE INDEX IF NOT EXISTS flagged_by_run ON entries (run) WHERE flagged;
  CREATE INDEX IF NOT EXISTS flagged_by_agent ON entries (agent) WHERE flagged;
  CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, last INTEGER, allowed INTEGER, denied INTEGER, held INTEGER, at INTEGER, about TEXT);
  CREATE INDEX IF NOT EXISTS runs_by_last ON runs (last);
  CREATE TABLE IF NOT EXISTS agents (
    id TEXT PRIMARY KEY, last INTEGER, allowed INTEGER, denied INTEGER, held INTEGER, run TEXT, recent TEXT, about TEXT);
  CREATE INDEX IF NOT EXISTS agents_by_run ON agents (run);
  CREATE INDEX IF NOT EXISTS agents_by_last ON agents (last);
  PRAGMA user_version = ${HISTORY_VERSION};`

// Binding anything else, such as a boolean, aborts the process.
type Bound = (string | number | Buffer)[]

/** The history's SQLite file. Rows go in and out as JSON, because libsql is slow at passing many. */
export class HistoryDatabase {
  readonly #db: Database.Database
  readonly #statements = new Map<string, Database.Statement<[Bound]>>()
  #closed = false

  constructor(path: string) {
    if (path !== IN_MEMORY) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
      createPrivately(path)
    }
    this.#db = new Database(path)
    try {
      this.#db.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`)
      const version = this.select<number>('SELECT user_version AS json FROM pragma_user_version')
      if (version !== 0 && version !== HISTORY_VERSION) {
        throw new Error(`it has schema version ${version}, and this Remit knows ${HISTORY_VERSION}`)
      }
      // The decision log is the record. This is a copy, and not worth making calls wait for the disk.
      this.#db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA journal_size_limit = 8388608')
      if (version === 0) this.transact(() => this.#db.exec(SCHEMA))
      // From now on a wait for another process's lock would hold up every call.
      this.#db.exec('PRAGMA busy_timeout = 0')
    } catch (error) {
      this.#db.close()
      throw error
    }
  }

  /** Returns the id of the row that was inserted last. */
  run(sql: string, ...bound: Bound): number {
    return Number(this.#use(sql, (statement) => statement.run(bound)).lastInsertRowid)
  }

  /** For a query that gives at most one row, with JSON in a column called `json`. */
  select<T>(sql: string, ...bound: Bound): T | undefined {
    const row = this.#use(sql, (statement) => statement.get(bound)) as { json: string | null } | undefined
    return JSON.parse(row?.json ?? 'null') ?? undefined
  }

  transact<T>(work: () => T): T {
    this.#db.exec('BEGIN IMMEDIATE')
    try {
      const result = work()
      this.#db.exec('COMMIT')
      return result
    } catch (error) {
      if (this.#db.inTransaction) this.#db.exec('ROLLBACK')
      throw error
    }
  }

  close(): void {
    this.#closed = true
    this.#db.close()
  }

  #use<T>(sql: string, work: (statement: Database.Statement<[Bound]>) => T): T {
    if (this.#closed) throw new Error('it is closed')
    const statement = this.#statements.get(sql) ?? this.#db.prepare<[Bound]>(sql)
    // A statement that failed is left half run, so it is kept only after it has worked.
    this.#statements.delete(sql)
    const result = work(statement)
    this.#statements.set(sql, statement)
    return result
  }
}

/** It holds arguments, as the decision log does. One that exists is left shut: closing it would drop SQLite's locks. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, 'wx', 0o600))
  } catch {
    // SQLite says what is wrong, if anything is.
  }
}
